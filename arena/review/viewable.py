"""A replay that can show itself as a web page. It is the kind that users are given."""

from typing import TYPE_CHECKING, Self

from luxkit.arena.replay import Replay

if TYPE_CHECKING:
    from luxkit.arena.review.page import Page


class ViewableReplay(Replay):
    @classmethod
    def of(cls, replay: Replay) -> Self:
        """Return the same game, with all that has already been computed of it."""
        viewable = cls.__new__(cls)
        vars(viewable).update(vars(replay))
        return viewable

    def page(self, review: bool = False) -> "Page":
        """Return the game as one HTML file, which a notebook shows and `save` writes."""
        from luxkit.arena.review.page import Page  # These would slow every other start.
        from luxkit.arena.review.recording import Recording
        from luxkit.arena.review.review import Review

        recording = Recording.of(self)
        return Page.of(recording, Review(recording).whole() if review else None)

    def _repr_html_(self) -> str:
        return self.page()._repr_html_()
