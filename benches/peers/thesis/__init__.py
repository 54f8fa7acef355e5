"""The network of src/models/thesis, with a discrete latent, in PyTorch and in ONNX."""

TEMPERATURE = 0.5


def encoder_width(inputs: int, treatments: int) -> int:
    """A visit's inputs, the treatment before (or another), its reward, and whether that is known."""
    return inputs + treatments + 3
