"""LaTeX as MathML, which browsers draw with no script and no network."""

import re

from latex2mathml.converter import convert

_THIN = '<mspace width="0.17em"/>'
_FUNCTION = "<mi>(?:log|ln|exp|sin|cos|tanh|cosh)</mi>"
# Where the converter's output would not look as it does in JupyterLab.
_REPAIRS = {
    r"<mi>\\arg</mi>": "<mi>arg</mi>",
    f"(?<!<msub>)(?<!<msup>)(?<!<mfrac>)({_FUNCTION})(?=<mi|<mn|<msub|<msup|<mfrac)": rf"\1{_THIN}",
    rf"(<msub>{_FUNCTION}<mn>\d+</mn></msub>)": rf"<mrow>\1{_THIN}</mrow>",
    "<mo>&#x02016;</mo>": '<mo stretchy="false" lspace="0" rspace="0">&#x02016;</mo>',
    "<mo>&#x0002F;</mo>": "<mi>/</mi>",
    "<mi>;</mi>": "<mo>;</mo>",
    "<(?!/?m[a-z])": "&lt;",
}


def mathml(latex: str, block: bool) -> str:
    """A command that the converter does not know stays in the result, with its backslash."""
    result = convert(latex.replace("{aligned}", "{split}"), display="block" if block else "inline")
    for pattern, repair in _REPAIRS.items():
        result = re.sub(pattern, repair, result)
    return result
