"""The type of an array, which depends on the backend that the user has chosen."""

from typing import Any, TypeAlias

Array: TypeAlias = Any
