import pytest

from disq.errors import DisqError
from disq.srl import load_labeller


def real_labeller():
    """The shipped tagger, or a skip where its encoder cannot be downloaded."""
    try:
        return load_labeller()
    except DisqError as error:
        pytest.skip(str(error))
