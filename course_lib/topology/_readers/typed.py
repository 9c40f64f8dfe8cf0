"""Links as people type them: 0-1 1-2, a - b, 0 -> 1, (0, 1), and neighbours after a colon."""

import re
from itertools import pairwise

from course_lib._plumbing.spreadsheet import Record
from course_lib.topology._readers.cells import QUOTED, SAMPLE, Lines, unquoted, value

_JOIN = "\0"
_ARROW = re.compile(rf"({QUOTED})|\s*(?:<?[-=]{{1,2}}>|<--?|(?<!-)---?(?!-)|[→↔←])\s*|\s+[-–—−]\s+")
_HYPHEN = r"(?<=[\w\"'])(?<!\d[eE])[-–—−](?=[\w\"'#])"
_SHORT = r"(?:0|[1-9]\d*|[^\W\d]\d*)"  # a name that is unlikely to be part of a hyphenated one
_PAIR = rf"{_SHORT},{_SHORT}"
_GROUP = re.compile(rf"[(\[{{]((?:{QUOTED}|[^()\[\]{{}}\"])*)[)\]}}]")


def rows(lines: Lines) -> list[Record] | None:
    """A row for each link, with whatever follows it, or None if the lines are a table."""
    if (groups := _bracketed(lines)) is not None:
        return groups
    if not any(_ARROW.search(line) or re.search(_HYPHEN, line) for line in list(lines.values())[:SAMPLE]):
        return None
    words = {place: _words(line) for place, line in _with_quoted_names(lines).items()}
    arrows = any(_JOIN in word for each in words.values() for word in each)
    chains = {place: [_chain(word, arrows) for word in each] for place, each in words.items()}
    linking = [place for place, each in chains.items() if each and len(each[0]) > 1]
    if 2 * len(linking) < len(lines) or not linking:
        return None
    if re.match(r'(?i)"?(source|from)"?[\s,;|]+"?(target|to)\b', next(iter(lines.values()))):
        return None
    joined = [[word for word, chain in zip(words[place], chains[place]) if chain[1:]] for place in lines]
    short = all(re.fullmatch(_SHORT, name) for place in linking for name in chains[place][0])
    tabular = all(len(each) > 1 for each in joined if each) or (
        not short and any(chain[1:] for each in chains.values() for chain in each[1:])
    )
    if tabular and _recur(joined):
        return None
    if not arrows:
        loose = [[chain[0] for chain in each if not chain[1:]] for each in chains.values()]
        worded = any(value(word) is None for each in loose for word in each)
        if not short and (worded or max(map(len, loose)) > 1):
            return None  # such as: Aix-en-Provence Paris
        paired = all(len(each) == 2 for each in chains.values())
        long = any(chain[2:] for each in chains.values() for chain in each)
        if (worded and paired) or (not short and (paired or long)):
            raise ValueError(
                f"in {linking[0]}, {words[linking[0]][0]} may be a link or a name; "
                "put spaces round a link's dash, or quotes round a name, or add the header source,target."
            )
    found: list[Record] = []
    for place, each in chains.items():
        for i, chain in enumerate(each):
            if not all(chain) or (len(chain) == 1 and not i):
                raise ValueError(
                    f"{place}, {lines[place][:60]!r}, is not a list of links such as 0-1 1-2; "
                    "put quotes round names with spaces, or start a comment with #."
                )
            found += [Record(list(pair), place, 2) for pair in pairwise(chain)]
            if len(chain) == 1:
                found[-1].cells.append(chain[0])
    return found


def neighbours(lines: Lines) -> list[Record] | None:
    """A row for each line such as "0: 1 2", or None if the lines are something else."""
    lists = {}
    for place, line in lines.items():
        if not (parts := re.fullmatch(r"([^:,;\t]+(?=:\s|:$)|\d+):\s*[\[{]?([^:()\[\]{}]*)[\]}]?,?", line)):
            return None
        others = re.findall(rf"\s*{QUOTED}|[^,;]+", parts[2]) if re.search("[,;]", parts[2]) else []
        lists[place] = unquoted(parts[1]), parts[2].strip(), [unquoted(name) for name in others]
    known = {name for head, _, others in lists.values() for name in (head, *others)}
    commas = any(others for *_, others in lists.values())
    spaced = [rf"{re.escape(name)}(?!\S)" for name in sorted(known, key=len, reverse=True) if " " in name]
    word = re.compile("|".join([QUOTED, *spaced, r"\S+"]))
    found = []
    for place, (head, rest, others) in lists.items():
        if not others:
            others = [unquoted(name) for name in word.findall(" ".join(rest.split()))]
            if commas and '"' not in rest and not all(name in known or name.isdecimal() for name in others):
                others = [unquoted(rest)]  # Where commas part the names, a space does not.
        names = [head, *filter(None, others)]
        found.append(Record(names, place, len(names)))
    return found


def _with_quoted_names(lines: Lines) -> Lines:
    """With one arrow or spaced dash on each line, names need no quotes: Gare du Nord - Nation."""
    sides = {}
    for place, line in lines.items():
        marked = _ARROW.sub(lambda match: match[1] or _JOIN, line)
        if not (parts := re.fullmatch(r"([^\0,;|\t]+)\0([^\0]+)", marked)):
            return lines
        sides[place] = unquoted(parts[1]), parts[2]
    known = {left for left, _ in sides.values()}
    spaced = any(" " in name for name in known)
    stems = {re.sub(r" \d+$", "", name) for name in known} - known  # "Gate 2" is no weighted "Gate".

    def quote(match: re.Match[str]) -> str:
        name = " ".join(match[0].split())
        bare = re.sub(r" (\(.*\)|\[.*\]|[-+]?[\d.]+([eE][-+]?\d+)?( ?[a-z]{1,4})?)$", "", name)
        if name not in known and bare not in stems:
            name, after = bare, name[len(bare) :]
        else:
            after = ""
        first = name.split()[0]
        several = name not in known and (
            set(name.split()) <= known or not spaced and (first in known or re.fullmatch(_SHORT, first))
        )
        return match[0] if several or name[0] in "\"'([" else f'"{name}"{after}'

    return {
        place: f'"{left}" -> ' + re.sub(rf"{QUOTED}|[^\s,;|:][^,;|:\t]*", quote, names) + colon + facts
        for place, (left, right) in sides.items()
        for names, colon, facts in [right.partition(": ")]
    }


def _bracketed(lines: Lines) -> list[Record] | None:
    """A row for each innermost pair of brackets, if there is nothing else but a Python name to hold them."""
    groups = {}
    for place, line in lines.items():
        if re.fullmatch(rf"{_PAIR}([,;]? +{_PAIR}|;{_PAIR})+", line) and line.count(" ") != line.count(", "):
            line = re.sub(_PAIR, r"(\g<0>)", line)
        elif re.fullmatch(rf"{_SHORT} {_SHORT}([,;] *{_SHORT} {_SHORT})+", line):
            line = re.sub(rf"{_SHORT} {_SHORT}", r"(\g<0>)", line)
        if not re.fullmatch(r"(\w+ *=)? *([\w.]+\()?[\s,;()\[\]{}]*", _GROUP.sub("", line)):
            return None
        groups[place] = [group for group in _GROUP.findall(line) if group.strip(" \t,;")]
    if all(len(each) > 1 for each in groups.values()) and _recur(list(groups.values())):
        return None
    found = []
    for place, each in groups.items():
        for group in each:
            pattern = rf"\s*{QUOTED}|[^,;]+" if re.search("[,;]", group) else rf"{QUOTED}|\S+"
            cells = [unquoted(cell) for cell in re.findall(pattern, group) if cell.strip()]
            found.append(Record(cells, place, len(cells)))
    return found


def _recur(lines: list[list[str]]) -> bool:
    """Whether words such as 0-1 or (0, 1) come back on other lines, as nodes do and links do not."""
    return len({word for line in lines for word in line}) < sum(len(set(line)) for line in lines)


def _words(line: str) -> list[str]:
    line = _ARROW.sub(lambda match: match[1] or _JOIN, line)
    line = re.sub(r"\s+[(\[][^()\[\]]*[)\]];?$", "", line)  # such as: a - b (5 km)
    return re.findall(r"""(?:"[^"]*"|'[^']*'(?!\w)|[^\s,;|:]|:(?!\s))+""", line)


def _chain(word: str, arrows: bool) -> list[str]:
    """The names that `word` joins. Among arrows or within quotes, a hyphen is part of a longer name."""
    if not arrows or re.fullmatch(rf"{_SHORT}({_HYPHEN}{_SHORT})+", word):
        word = re.sub(rf"({QUOTED})|{_HYPHEN}", lambda match: match[1] or _JOIN, word)
    return [unquoted(name) for name in word.split(_JOIN)]
