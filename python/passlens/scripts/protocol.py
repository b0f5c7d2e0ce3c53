"""What all scripts share with src/external/tensorflow/script.rs."""

from typing import Any

Json = dict[str, Any]


class Failure(Exception):
    """Something that the user can mend. The message is shown as it is."""
