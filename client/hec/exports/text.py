"""The model in its own words."""

from hec_miners.model import Model


def render(model: Model) -> str:
    return model.text()
