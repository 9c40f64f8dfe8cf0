"""Runs inside a notebook's kernel, after its last cell, to work its widgets."""

from course_lib.viz._toolkit.widgets import explorers, settings


def picture_at(explorer, name, value):
    explorer.controls[name].value = value
    if explorer.button:
        explorer.button.click()
    # ipywidgets swallows an exception from a button's callback; the status line still shows it.
    assert "course-error" not in explorer.status.value, f"{name}={value!r}: {explorer.status.value}"
    return explorer.png


def sweep():
    """Set each control to both ends, with the others where they started, and require two pictures."""
    for explorer in explorers():
        if explorer.button:
            assert explorer.progress.value > 0, f"the button shows no progress: {explorer.alt}"
        if explorer.button and not explorer.controls:
            explorer.button.click()
            assert "course-error" not in explorer.status.value, explorer.status.value
        for name, control in explorer.controls.items():
            start, (low, *_, high) = control.value, settings(control)
            changed = picture_at(explorer, name, low) != picture_at(explorer, name, high)
            assert changed, f"{name} does not change the picture: {explorer.alt}"
            assert explorer.alt.strip(), f"the picture at {name}={high!r} has no alt text"
            control.value = start
