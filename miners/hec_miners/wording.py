"""Names and figures as messages and reports show them."""

from collections.abc import Sequence


def quote(text: str) -> str:
    """A user's text for a message: short, and with control characters spelt out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


def shown(text: str) -> str:
    """A user's text for a report: as it is, unless that could upset a terminal."""
    return text if text.isprintable() else repr(text)


def listing(texts: Sequence[str], most: int = 5) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quote, texts[:most])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def percent(share: float | None) -> str:
    """Only the whole makes 100%."""
    return "-" if share is None else f"{share if share == 1 else min(share, 0.999):.1%}"
