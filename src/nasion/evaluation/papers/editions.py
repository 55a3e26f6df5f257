"""The two forms in which `reproduce` runs a method: first as published, and then with nasion's changes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self


@dataclass(frozen=True, eq=False)
class Edition:
    """A method under a `name`, with its preparation and all of its settings."""

    name: str
    preparation: str
    settings: Mapping[str, Any]

    def changed(self, preparation: str | None, settings: Mapping[str, Any]) -> Self:
        """With what the user asked for. If that makes a difference, the name says so."""
        preparation, settings = preparation or self.preparation, {**self.settings, **settings}
        is_same = (preparation, settings) == (self.preparation, self.settings)
        return self if is_same else type(self)(f"{self.name}, with your changes", preparation, settings)

    def describe(self) -> str:
        """The name and the settings, as a sentence."""
        settings = ", ".join(f"{name}={value}" for name, value in self.settings.items() if not isinstance(value, list))
        return f"{self.name}: the {self.preparation} preparation, {settings}."


def choose_editions(
    published: Edition, ours: Edition, preparation: str | None, settings: Mapping[str, Any]
) -> list[Edition]:
    """Both editions under the user's `preparation` and `settings`, or one if those leave no difference between them."""
    published, ours = (edition.changed(preparation, settings) for edition in (published, ours))
    are_alike = (published.preparation, published.settings) == (ours.preparation, ours.settings)
    return [published] if are_alike else [published, ours]
