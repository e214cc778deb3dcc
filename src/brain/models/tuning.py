"""Makes a traced ONNX graph faster. The export checks afterwards that it still agrees."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

with suppress(ModuleNotFoundError):  # They come with torch, and are used only after tracing.
    import onnx
    from onnxruntime.quantization import quantize_dynamic


def write(traced: Path, target: Path, int8: bool) -> None:
    """Weights go in a file of their own, which is mapped: unused rows then cost no memory."""
    weights = target.with_name(f"{target.name}.data")
    weights.unlink(missing_ok=True)
    model = _with_fixed_sizes_folded(traced)
    if not int8:
        onnx.save(model, str(target), save_as_external_data=True, location=weights.name)
        return
    quantize_dynamic(
        _with_outliers_tamed(_with_vocabulary_halved(model)),
        target,
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,  # Without it, sums overflow on processors that lack VNNI.
        use_external_data_format=True,
        # onnx cannot infer types through ONNX Runtime's own operators.
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _with_vocabulary_halved(model: Any) -> Any:
    """The table of token vectors is most of a multilingual model. It is kept as float16."""
    table = max(model.graph.initializer, key=lambda tensor: math.prod(tensor.dims))
    readers = [(at, node) for at, node in enumerate(model.graph.node) if table.name in node.input]
    if [node.op_type for _, node in readers] == ["Gather"]:
        ((at, gather),) = readers
        halved = onnx.numpy_helper.to_array(table).astype(np.float16)
        table.CopyFrom(onnx.numpy_helper.from_array(halved, table.name))
        rows, gather.output[0] = gather.output[0], f"{gather.output[0]}/halved"
        widen = onnx.helper.make_node("Cast", gather.output, [rows], to=onnx.TensorProto.FLOAT)
        model.graph.node.insert(at + 1, widen)
    return model


def _with_outliers_tamed(model: Any) -> Any:
    """Scale each token to unit length before a layer that narrows, and back after it.

    A few tokens reach such layers with huge values, and 8-bit activations share one scale.
    Without this, the default model's agreement is 0.96 instead of 0.997.
    """
    shapes = {tensor.name: tensor.dims for tensor in model.graph.initializer}
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.array(1e-12, "f"), "tiny"))
    make, nodes = onnx.helper.make_node, []
    for node in model.graph.node:
        shape = shapes.get(node.input[1], []) if node.op_type == "MatMul" else []
        if len(shape) != 2 or shape[0] <= shape[1]:
            nodes.append(node)
            continue
        (tokens, weights), (output,) = node.input, node.output
        length, scale, unit, product = (f"{output}/{step}" for step in range(4))
        nodes += [
            make("ReduceL2", [tokens], [length], axes=[-1]),
            make("Add", [length, "tiny"], [scale]),
            make("Div", [tokens, scale], [unit]),
            make("MatMul", [unit, weights], [product], node.name),
            make("Mul", [product, scale], [output]),
        ]
    old = model.graph
    graph = onnx.helper.make_graph(nodes, old.name, old.input, old.output, old.initializer)
    return onnx.helper.make_model(
        graph, opset_imports=model.opset_import, ir_version=model.ir_version
    )


def _with_fixed_sizes_folded(traced: Path) -> Any:
    """Tracing computes every size at run time. Those that no input changes become constants."""
    model = onnx.load(str(traced))
    shapes = {node.output[0] for node in model.graph.node if node.op_type == "Shape"}
    reads = [n for n in model.graph.node if n.op_type == "Gather" and n.input[0] in shapes]
    names, outputs = [node.output[0] for node in reads], len(model.graph.output)
    model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    del model.graph.output[outputs:]
    small, large = (
        session.run(names, {given.name: np.ones(shape, np.int64) for given in session.get_inputs()})
        for shape in ((2, 7), (3, 11))
    )
    for node, first, second in zip(reads, small, large, strict=False):
        if np.array_equal(first, second):
            value = onnx.numpy_helper.from_array(first)
            node.CopyFrom(onnx.helper.make_node("Constant", [], [node.output[0]], value=value))
    return model
