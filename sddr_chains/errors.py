"""The one exception that users are meant to see."""


class Refusal(ValueError):
    """No honest answer can be given. The message names the cause and the remedy."""
