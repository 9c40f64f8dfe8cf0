"""Two hosts on one Linux machine: network namespaces, joined by a link with a rate limit. It needs root.

Everything is made inside a new set of namespaces, which also has its own processes and mounts. When its
first process ends, the kernel ends the others and removes the link, so there is nothing to clean up.
"""

import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from course_lib._processes import core_numbers
from course_lib.comm import Cluster

_TOOLS = ("setpriv", "unshare", "nsenter", "taskset", "mount", "hostname", "ip", "tc")
_INSIDE = ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--fork", "--kill-child"]
_PATH = os.pathsep.join([os.environ.get("PATH", os.defpath), "/usr/sbin", "/sbin"])

_SET_UP = r"""
set -e
rate=$1 first_cores=$2 second_cores=$3; shift 3
mount -t tmpfs tmpfs /dev/shm
export TMPDIR=/dev/shm IPYTHONDIR=/dev/shm
printf '127.0.0.1 localhost\n192.0.2.1 first\n192.0.2.2 second\n' > /dev/shm/hosts
mount --bind /dev/shm/hosts /etc/hosts
hostname first
mkfifo /dev/shm/named
unshare --net --uts sh -c 'hostname second; echo > /dev/shm/named; exec sleep infinity' &
second=$!
read -r _ < /dev/shm/named

ip link add wire type veth peer name wire netns $second
for end in "$$ 192.0.2.1" "$second 192.0.2.2"; do
    nsenter --target ${end% *} --net sh -ec "
        ip link set lo up
        ip address add ${end#* }/24 dev wire
        ip link set wire up
        tc qdisc add dev wire root tbf rate $rate burst 1600 limit 4mb"
done

# mpiexec logs in to the second host with this. Like ssh, it passes none of the caller's variables on.
cat > /dev/shm/login <<END
#!/bin/sh
shift
exec nsenter --target $second --net --uts taskset -c $second_cores \
    env -i PATH=/usr/bin:/bin HOME=/dev/shm TMPDIR=/dev/shm sh -c "\$*"
END
chmod +x /dev/shm/login
export PRTE_MCA_plm_ssh_agent=/dev/shm/login OMPI_MCA_plm_rsh_agent=/dev/shm/login
export OMPI_MCA_pml=ob1 OMPI_MCA_btl=self,sm,tcp OMPI_MCA_mpi_yield_when_idle=1
taskset -c $first_cores "$@"
"""


def obstacle() -> str:
    """Why two hosts cannot be made here; empty if they can."""
    if sys.platform != "linux" or os.geteuid() != 0:
        return "it needs root on Linux, to make network namespaces"
    if missing := [tool for tool in _TOOLS if not shutil.which(tool, path=_PATH)]:
        return f"it needs {', '.join(missing)}; install iproute2 and util-linux"
    tried = run(["true"], "1mbit", timeout=60)
    return f"the namespaces could not be made ({tried.stderr.strip()})" if tried.returncode else ""


def run(command: Sequence[str], rate: str, timeout: float) -> subprocess.CompletedProcess[str]:
    """Run `command` on the host "first", whose link to "second" carries `rate` each way, such as "8mbit".

    Each host gets half of the cores. Both see this machine's files, as if on a shared disk.
    """
    cores = [str(core) for core in core_numbers()]
    halves = [",".join(half or cores) for half in (cores[: len(cores) // 2], cores[len(cores) // 2 :])]
    tied = ["setpriv", "--pdeathsig", "KILL"]  # so that it ends even if this process is killed
    return subprocess.run(
        [*tied, *_INSIDE, "sh", "-c", _SET_UP, "sh", rate, *halves, *command],
        env=os.environ | {"PATH": _PATH},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout,
    )


def cluster(each: int) -> Cluster:
    """For a command inside `run`: so many ranks on each host, started as a notebook would start them."""
    return Cluster(
        2 * each,
        launcher="mpi",
        controller_ip="192.0.2.1",
        config={"MPILauncher": {"mpi_args": ["--host", f"first:{each},second:{each}"]}},
        start_timeout=300,
    )
