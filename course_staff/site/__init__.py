"""`course site`: the student edition as a static book, with search, an API reference and slides."""

from course_staff.site.building import build

__all__ = ["build"]
