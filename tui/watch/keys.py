"""The keys of a game's screen, and the help that lists them."""

from textual.binding import Binding, BindingType

PANELS = ("Inspect", "Charts", "Events", "Log", "Review")
HELP = (
    ("space", "play or pause", "click, h j k l", "move the cursor"),
    ("← →", "step a turn", "u U", "next, previous unit"),
    ("↑ ↓", "step ten turns", "f", "follow the unit"),
    ("home end", "first, last turn", "d D", "policy disagrees most"),
    ("+ -", "faster, slower", "1 to 5", "choose a panel"),
    ("g", "go to a turn", "a", "bots' annotations"),
    ("n N", "next, previous night", "s", "save a live game"),
    ("e E", "next, previous event", "t", "who will hold each cell"),
    ("w W", "mistakes and swings", "p", "play on from here"),
    ("r", "the whole review", "z", "zoom in on the cursor"),
    ("o", "back, to open another", "q", "quit"),
)


def _key(keys: str, action: str, shown: str = "", display: str | None = None) -> Binding:
    """Bind a key that works whichever panel has the focus."""
    return Binding(keys, action, shown, show=bool(shown), key_display=display, priority=True)


BINDINGS: list[BindingType] = [
    _key("space", "play", "Play"),
    _key("right", "step(1)", "Step", "←→"),
    _key("left", "step(-1)"),
    Binding("up", "step(10)", show=False),
    Binding("down", "step(-10)", show=False),
    _key("home", "step(-9999)"),
    _key("end", "step(9999)"),
    _key("plus,equals_sign", "speed(1)", "Speed", "+-"),
    _key("minus", "speed(-1)"),
    _key("g", "go"),
    _key("n", "night(1)"),
    _key("N", "night(-1)"),
    _key("e", "event(1)", "Event"),
    _key("E", "event(-1)"),
    _key("r", "review", "Review"),
    _key("w", "moment(1)"),
    _key("W", "moment(-1)"),
    _key("z", "zoom", "Zoom"),
    _key("t", "territory"),
    _key("p", "play_on"),
    _key("h,shift+left", "cursor(-1, 0)"),
    _key("j,shift+down", "cursor(0, 1)"),
    _key("k,shift+up", "cursor(0, -1)"),
    _key("l,shift+right", "cursor(1, 0)"),
    _key("u", "unit(1)"),
    _key("U", "unit(-1)"),
    _key("f", "follow"),
    _key("d", "dispute(1)"),
    _key("D", "dispute(-1)"),
    *(_key(str(number), f"panel('{name}')") for number, name in enumerate(PANELS, start=1)),
    _key("a", "annotations"),
    _key("s", "save"),
    _key("o", "app.pop_screen", "Open"),
    _key("question_mark", "app.help", "Keys"),
    _key("q", "app.quit", "Quit"),
]
