"""SVG and HTML from Python. Whatever is not made here is text, so a node called <b> stays <b>.

These attributes make an element answer gestures; `gestures.js` has the other half.

    data_id="n3"        It can be pressed, or removed with the Delete key. Give it an `aria_label`.
    data_drag="move"    It is dragged, or moved with the arrow keys.
    data_drag="line"    A line follows the pointer from it, and it is dropped `onto` another element.
    data_lights="a b"   Pointing at it gives the class `lit` to the elements with these values of `data_id`.
"""

import html
from collections.abc import Hashable, Iterable, Mapping
from functools import lru_cache

from markupsafe import Markup, escape

Content = str | float | None | Iterable["Content"]


def tag(name: str, *content: Content, **attributes: object) -> Markup:
    """An element. Write `class_` for class and `stroke_width` for stroke-width; None or False is left out."""
    if "data_id" in attributes and name not in ("button", "input", "select"):
        attributes = {"tabindex": 0, "role": "button", **attributes}
    written = "".join(map(_attribute, attributes, attributes.values()))
    return Markup(f"<{name}{written}>{_join(content)}</{name}>")


@lru_cache(maxsize=20_000, typed=True)  # most of a picture is as it was before the gesture
def _attribute(key: str, value: Hashable) -> str:
    if value is None or value is False:
        return ""
    text = f"{value:.6g}" if isinstance(value, float) else "true" if value is True else escape(value)
    return f' {key.rstrip("_").replace("_", "-")}="{text}"'


def _join(content: Content) -> str:
    if content is None or isinstance(content, Markup):
        return content or ""
    if isinstance(content, (str, int, float)):
        return html.escape(str(content))
    return "".join(map(_join, content))


def button(id: str, label: str, enabled: bool = True, pressed: bool | None = None) -> Markup:
    """With `pressed`, a button that shows whether it is on. One that is not enabled keeps the focus."""
    state = None if pressed is None else str(pressed).lower()
    return tag("button", label, type="button", data_id=id, aria_disabled=not enabled, aria_pressed=state)


def slider(
    id: str, label: str, value: float, low: float, high: float, step: float = 1, readout: str = ""
) -> Markup:
    handle = tag("input", type="range", data_id=id, min=low, max=high, step=step, value=value)
    return tag("label", label, handle, tag("output", readout or f"{value:g}"))


def menu(id: str, label: str, options: Mapping[str, str], value: str) -> Markup:
    """A drop-down list. `options` maps each value to its text."""
    entries = [tag("option", text, value=key) for key, text in options.items()]
    return tag("label", label, tag("select", entries, data_id=id, value=value))


def field(id: str, label: str, value: str, example: str = "") -> Markup:
    """A line of text, which takes effect on Enter."""
    return tag("label", label, tag("input", type="text", data_id=id, value=value, placeholder=example))
