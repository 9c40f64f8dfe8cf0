"""`course bench`, as typed in a terminal."""

import json

import pytest

from course_lib import cli
from course_lib.comm import simulate
from course_staff.bench import comm as comm_bench
from course_staff.bench.figures import Figure


def test_bench_prints_json(monkeypatch, capsys):
    monkeypatch.setattr(comm_bench, "figures", lambda: [Figure("a", 3, 2), Figure("b", 3, 2, at_least=True)])
    assert cli.main(["bench", "comm", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == [
        {"name": "a", "value": 3, "target": 2, "met": False},
        {"name": "b", "value": 3, "target": 2, "met": True},
    ]


def test_the_bare_mailbox_does_the_simulators_work():
    bare = comm_bench.bare_mailbox(comm_bench.exchange, 8, 5)
    ours = simulate(comm_bench.exchange, 8, (5,)).messages
    assert [pytest.approx(each[:5]) for each in sorted(bare)] == [each[:5] for each in sorted(ours)]
