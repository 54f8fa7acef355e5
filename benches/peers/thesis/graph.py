"""One encoder and decoder step as an ONNX graph, with random weights.

PyTorch's exporter leaves a dozen reshapes and slices in it, which would slow the peer.
"""

import numpy as np
import onnx

from peers.thesis import TEMPERATURE, encoder_width

# Spelled in ONNX's own text format. PyTorch's GRU is the one with `linear_before_reset`.
STEP = """
<ir_version: 10, opset_import: ["": 21]>
step (float[1, {row}] row, float[1, 1, {width}] state, float[1, {latent}] noise, float[1, {inputs}] context)
    => (float[1, 1, {width}] next_state, float[1, {treatments}] rewards)
    <int64[1] first_axis = {{0}}>
{{
    embedded = Gemm(row, embed, embed_bias)
    rectified = Relu(embedded)
    encoder_input = Unsqueeze(rectified, first_axis)
    "", next_state = GRU<hidden_size = {width}, linear_before_reset = 1>(
        encoder_input, encoder, encoder_state, encoder_bias, "", state)
    encoded = Squeeze(next_state, first_axis)
    logits = Gemm(encoded, to_latent, to_latent_bias)
    noisy = Add(logits, noise)
    sharpened = Div(noisy, temperature)
    latent = Softmax(sharpened)
    first = Gemm(latent, from_latent, from_latent_bias)
    decoder_first = Unsqueeze(first, first_axis)
    decoder_input = Unsqueeze(context, first_axis)
    "", decoder_next = GRU<hidden_size = {width}, linear_before_reset = 1>(
        decoder_input, decoder, decoder_state, decoder_bias, "", decoder_first)
    decoded = Squeeze(decoder_next, first_axis)
    from_context = Gemm(context, heads_from_context, heads_from_context_bias)
    rewards = Gemm(decoded, heads, from_context)
}}
"""


def step_graph(inputs: int, treatments: int, width: int, latent: int) -> bytes:
    row, random = encoder_width(inputs, treatments), np.random.default_rng(0)
    model = onnx.parser.parse_model(
        STEP.format(row=row, inputs=inputs, treatments=treatments, width=width, latent=latent)
    )
    # The heads' own bias is folded into that of the heads on the context.
    shapes: dict[str, tuple[int, ...]] = {"heads": (width, treatments)}
    layers = {"embed": (row, width), "to_latent": (width, latent), "from_latent": (latent, width)}
    for name, shape in (layers | {"heads_from_context": (inputs, treatments)}).items():
        shapes |= {name: shape, f"{name}_bias": shape[1:]}
    for name, size in {"encoder": width, "decoder": inputs}.items():
        shapes |= {name: (1, 3 * width, size), f"{name}_state": (1, 3 * width, width), f"{name}_bias": (1, 6 * width)}
    weights = {name: random.standard_normal(shape, np.float32) / width**0.5 for name, shape in shapes.items()}
    weights["temperature"] = np.array(TEMPERATURE, np.float32)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(values, name) for name, values in weights.items())
    return model.SerializeToString()
