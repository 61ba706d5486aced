"""Single nodes that the random models do not make, beside ONNX Runtime."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from tests.onnx_reader import oracle


def real(*shape):
    return np.ones(shape, np.float32)


def byte(*shape):
    return np.ones(shape, np.uint8)


def int32(*shape):
    return np.ones(shape, np.int32)


def case(op, *inputs, outputs=1, **attributes):
    return pytest.param(op, inputs, outputs, attributes, id=op)


Q = (real(), byte())  # A scale and a zero point.
X = real(2, 5, 32)

# An op with a leading dot is in com.microsoft.
CASES = [
    case("Einsum", real(2, 3, 4), real(4, 5), equation="...j, jk"),
    case("Einsum", real(1, 3, 4), real(2, 5, 4), equation="bij,bkj->bki"),
    case("Gemm", real(3, 2), real(4, 3), transA=1, transB=1),
    case("DFT", real(2, 8, 1), np.array(6), onesided=1),
    case("DepthToSpace", real(2, 8, 3, 3), blocksize=2),
    case("Col2Im", real(1, 12, 4), np.array([3, 3]), np.array([2, 2])),
    case("GatherND", X, np.zeros((2, 3, 1), np.int64), batch_dims=1),
    case("GRU", X, real(1, 9, 32), real(1, 9, 3), outputs=2, hidden_size=3),
    case("LayerNormalization", X, real(5, 32), outputs=3, axis=1),
    case("MaxRoiPool", real(1, 3, 4, 4), 0 * real(2, 5), pooled_shape=[2, 3]),
    case("MaxUnpool", X, np.zeros(X.shape, np.int64), kernel_shape=[2], strides=[2]),
    case("OneHot", np.array([1, 2]), np.float32(4), real(2), axis=0),
    case("STFT", real(2, 64), np.array(8), real(16)),
    case("STFT", real(2, 64, 1), np.array(5), None, np.array(16), onesided=0),
    case("SimplifiedLayerNormalization", X, real(32)),
    case(".Attention", X, real(32, 48), real(48), num_heads=2),
    case(".BiasGelu", X, real(32)),
    case(".DequantizeLinear", byte(2, 3), *Q),
    case(
        ".DynamicQuantizeLSTM",
        *(X, byte(2, 32, 12), byte(2, 3, 12), None, None, None, None, None),
        *(real(2), byte(2), real(2), byte(2)),
        outputs=3,
        hidden_size=3,
        direction="bidirectional",
    ),
    case(".DynamicQuantizeMatMul", X, byte(32, 3), *Q),
    case(
        ".EmbedLayerNormalization",
        *(int32(2, 5), None, real(9, 4), real(9, 4), None, real(4), real(4)),
        outputs=3,
    ),
    case(".FusedConv", real(2, 3, 8, 8), real(4, 3, 3, 3), activation="Relu"),
    case(".FusedGemm", real(2, 3), real(4, 3), real(4), transB=1, activation="Relu"),
    case(".FusedMatMul", real(3, 2, 4), real(2, 5, 4), transBatchA=1, transB=1),
    case(".FusedMatMul", real(4, 2, 3), real(2, 4, 5), transBatchA=1, transA=1),
    case(
        ".GatherBlockQuantized",
        *(byte(9, 16), np.array([[1, 2]]), real(9, 1)),
        block_size=32,
    ),
    case(".GridSample", real(2, 3, 4, 4), real(2, 5, 6, 2)),
    case(
        ".GroupQueryAttention",
        *(real(2, 5, 64), None, None, None, None, 4 * int32(2), np.int32(5)),
        outputs=3,
        num_heads=4,
        kv_num_heads=2,
    ),
    case(".MatMulIntegerToFloat", byte(2, 4), byte(4, 3), real(), real()),
    case(".MatMulNBits", X, byte(3, 1, 16), real(3), K=32, N=3, bits=4, block_size=32),
    case(".MultiHeadAttention", X, real(2, 7, 32), real(2, 7, 16), num_heads=2),
    case(
        ".QAttention", byte(2, 5, 8), byte(8, 24), real(24), real(), real(), num_heads=2
    ),
    case(".QGemm", byte(2, 3), *Q, byte(3, 4), *Q),
    case(".QGemm", byte(2, 3), *Q, byte(3, 4), *Q, None, *Q),
    case(".QLinearAdd", byte(2, 1), *Q, byte(3), *Q, *Q),
    case(
        ".QLinearAveragePool",
        *(byte(2, 6, 6, 3), *Q, *Q),
        kernel_shape=[2, 3],
        channels_last=1,
    ),
    case(".QLinearConcat", *Q, byte(2, 3), *Q, byte(2, 4), *Q, axis=1),
    case(
        ".QLinearConv",
        *(byte(2, 6, 6, 3), *Q, byte(4, 3, 2, 2), *Q, *Q),
        channels_last=1,
    ),
    case(".QLinearGlobalAveragePool", byte(2, 4, 4, 3), *Q, *Q, channels_last=1),
    case(".QLinearWhere", np.ones((2, 1), bool), byte(3), *Q, byte(1), *Q, *Q),
    case(".QuantizeLinear", X, real(), np.int8(0)),
    case(".RotaryEmbedding", X, np.array([0]), real(8, 8), real(8, 8)),
    case(".SkipLayerNormalization", X, X, real(32)),
]


def check_node(domain, op, inputs, outputs, attributes, tmp_path):
    names = ["" if value is None else f"x{i}" for i, value in enumerate(inputs)]
    node = helper.make_node(
        op,
        names,
        [f"y{i}" for i in range(outputs)],
        domain=domain,
        **attributes,
    )
    weights = [
        numpy_helper.from_array(np.array(value), name)
        for name, value in zip(names, inputs, strict=True)
        if name
    ]
    model = helper.make_model(
        helper.make_graph([node], "g", [], [], weights),
        opset_imports=[
            helper.make_opsetid("", 18),
            helper.make_opsetid("com.microsoft", 1),
            helper.make_opsetid("ai.onnx.ml", 1),
        ],
        ir_version=10,
    )
    onnx.save(model, tmp_path / "node.onnx")
    inferred = oracle.infer(tmp_path / "node.onnx")
    assert oracle.wrong_values(inferred, oracle.run_every_value(model, {}), {}) == {}
    assert oracle.without_rank(inferred) == []
    assert inferred["y0"].is_static


@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), CASES)
def test_the_outputs_are_typed_as_a_run_gives(
    op, inputs, outputs, attributes, tmp_path
):
    domain = "com.microsoft" if op.startswith(".") else ""
    check_node(domain, op.lstrip("."), inputs, outputs, attributes, tmp_path)


TREE = {
    f"nodes_{name}": [0]
    for name in ("falsenodeids", "truenodeids", "featureids", "nodeids", "treeids")
} | {"nodes_modes": ["LEAF"], "nodes_values": [0.0]}


def leaves(prefix):
    ids = {f"{prefix}_{name}": [0] for name in ("ids", "nodeids", "treeids")}
    return TREE | ids | {f"{prefix}_weights": [1.0]}


def svm(classes, probabilities):
    pairs = [1.0] * (classes * (classes - 1) // 2)
    return {
        "classlabels_ints": list(range(classes)),
        "coefficients": 2 * pairs,
        "support_vectors": [1.0] * 3 * classes,
        "vectors_per_class": [1] * classes,
        "rho": pairs,
        "kernel_params": [1.0, 0.0, 1.0],
    } | ({"prob_a": pairs, "prob_b": pairs} if probabilities else {})


ROWS = real(5, 3)
LINEAR = {"coefficients": [1.0] * 3}
ML_CASES = [
    case("ArrayFeatureExtractor", real(5, 4, 3), np.zeros((2, 2), np.int64)),
    case("ArrayFeatureExtractor", real(3), np.array([0, 1])),
    case("FeatureVectorizer", ROWS, ROWS, inputdimensions=[2, 7]),
    case(
        "LinearClassifier",
        ROWS,
        outputs=2,
        intercepts=[0.0],
        classlabels_ints=[0, 1],
        **LINEAR,
    ),
    case("LinearRegressor", ROWS, coefficients=[1.0] * 6, targets=2),
    case("LinearRegressor", real(3), **LINEAR),
    case("OneHotEncoder", ROWS, cats_int64s=[1, 2]),
    case("SVMClassifier", ROWS, outputs=2, **svm(2, probabilities=False)),
    case("SVMClassifier", ROWS, outputs=2, **svm(4, probabilities=False)),
    case("SVMClassifier", ROWS, outputs=2, **svm(4, probabilities=True)),
    case("SVMRegressor", ROWS, rho=[0.0], kernel_params=[1.0, 0.0, 1.0], **LINEAR),
    case(
        "TreeEnsembleClassifier",
        ROWS,
        outputs=2,
        classlabels_int64s=[0, 1],
        **leaves("class"),
    ),
    case(
        "TreeEnsembleClassifier",
        ROWS,
        outputs=2,
        classlabels_strings=["a", "b", "c"],
        **leaves("class"),
    ),
    case("TreeEnsembleRegressor", ROWS, n_targets=2, **leaves("target")),
]


@pytest.mark.parametrize(("op", "inputs", "outputs", "attributes"), ML_CASES)
def test_classical_operators_are_typed_as_a_run_gives(
    op, inputs, outputs, attributes, tmp_path
):
    check_node("ai.onnx.ml", op, inputs, outputs, attributes, tmp_path)


def test_sequences_and_scans(tmp_path):
    model = onnx.parser.parse_model("""
        <ir_version: 10, opset_import: ["" : 18]>
        g (float[n, 7] x) => () <int64 three = {3}, int64 last = {-1}> {
          parts = SplitToSequence<axis = 1>(x, three)
          tail = SequenceAt(parts, last)
          more = SequenceInsert(parts, x)
          count = SequenceLength(more)
          fewer = SequenceErase(more, last)
          whole = ConcatFromSequence<axis = 1>(fewer)
          pair = SequenceConstruct(x, x)
          stack = ConcatFromSequence<axis = -1, new_axis = 1>(pair)
          total, steps = Scan<num_scan_inputs = 1, scan_input_axes = [1],
                              scan_output_axes = [-1],
            body = b (float[?, 1] sum, float[?] column) => (next, copy) {
              next = Relu(sum)
              copy = Identity(column)
            }>(tail, x)
        }""")
    onnx.save(model, tmp_path / "model.onnx")
    actual = oracle.run_every_value(model, {"x": real(2, 7)})
    inferred = oracle.infer(tmp_path / "model.onnx", "--dim=n=2")
    assert oracle.wrong_values(inferred, actual, {}) == {}
    assert all(value.is_static or value.container for value in inferred.values())
