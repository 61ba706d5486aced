import copy
import gc
from concurrent.futures import ThreadPoolExecutor, wait

import pytest
import torch
from torch import nn

from kerf import KerfError
from kerf.cudagraphs import Backend, WithOptionalCudaGraphs, cuda_graphs_disabled
from kerf.cudagraphs import backend as default_backend
from kerf.cudagraphs._pool import Pool
from tests.cudagraphs.stand_in import Gpu, Stream

equal = lambda a, b: torch.testing.assert_close(a, b, rtol=0, atol=0)  # noqa: E731


@pytest.fixture(autouse=True)
def fresh_compiler():
    torch._dynamo.reset()
    torch.manual_seed(0)
    with torch._dynamo.config.patch(
        capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True
    ):
        yield


@pytest.fixture
def gpu(monkeypatch):
    return Gpu(monkeypatch)


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        self.first, self.last = nn.Linear(4, 4), nn.Linear(4, 4)
        self.register_buffer("scale", torch.rand(4))

    def forward(self, x):
        hidden = self.first(x).relu() * self.scale
        total = hidden[hidden > 0.1].sum()
        return self.last(hidden + total).sin(), hidden


def test_on_a_cpu_the_pieces_run_eagerly_with_equal_numbers():
    model, x = Masked(), torch.randn(3, 4)
    with torch.no_grad():
        equal(torch.compile(model, backend="kerf")(x), model(x))
    plan = default_backend.plans[-1]
    assert plan["mode"] == "PIECEWISE"
    assert len(plan["pieces"]) == 2
    assert (plan["breaks"][0]["op"], plan["breaks"][0]["reason"]) == (
        "aten.index.Tensor",
        "DATA_DEPENDENT_SHAPE",
    )
    assert default_backend.counters.captures == 0
    assert default_backend.fallback_reason == "no tensor is on a GPU"


@torch.no_grad()
def test_new_inputs_kept_outputs_and_changed_weights_are_all_right(gpu):
    model, backend = Masked(), Backend()
    compiled = torch.compile(model, backend=backend)
    results = []
    for _ in range(4):
        x = torch.randn(3, 4)
        model.first.weight.mul_(1.1)
        model.scale.add_(0.1)
        results.append((compiled(x), model(x)))
    for actual, expected in results:
        equal(actual, expected)
    counters = backend.counters
    assert (counters.warmups, counters.captures, counters.replays) == (2, 2, 6)
    assert counters.fallbacks == 0
    assert len({graph.pool for graph in gpu.graphs}) == 1
    read = [a for g in gpu.graphs for step in g.steps for a in step[1]]
    assert any(a is model.scale for a in read), "weights are read where they lie"

    model.first.weight.data = torch.randn(4, 4)
    for _ in range(3):
        equal(compiled(x), model(x))


@torch.no_grad()
def test_each_shape_has_graphs_of_its_own_within_a_bound(gpu):
    model, backend = Masked(), Backend(max_shapes=2, warmup_runs=0)
    compiled = torch.compile(model, backend=backend, dynamic=True)
    for rows in (8, 5, 8, 3, 8, 5):
        x = torch.randn(rows, 4)
        equal(compiled(x), model(x))
    assert len(backend.plans) == 1
    assert (backend.counters.captures, backend.counters.replays) == (8, 12)
    assert len(gpu.graphs) == 4


@torch.no_grad()
def test_a_graph_outlives_the_workspace_that_an_evicted_one_frees(gpu):
    model, backend = Masked(), Backend(max_shapes=2)
    compiled = torch.compile(model, backend=backend, dynamic=True)
    for rows in (8, 8, 5, 5, 3, 5, 3):
        x = torch.randn(rows, 4)
        equal(compiled(x), model(x))
    assert backend.counters.replays == 8
    assert not gpu.cached, "a capture cannot take memory back from the cache"


def test_a_capture_collects_no_garbage(gpu):
    def litter():
        return [[] for _ in range(100_000)]

    pool = Pool(torch.device("cpu"))
    gc.collect()
    cycle = [gpu.new_graph()]
    cycle.append(cycle)
    held = [cycle]
    del cycle
    pool.capture(lambda: (held.clear(), litter()))
    assert not gpu.destroyed_in_capture
    assert gc.isenabled()


def test_threads_capture_in_turn(gpu):
    first, second = Pool(torch.device("cpu")), Pool(torch.device("cpu"))
    with ThreadPoolExecutor(1) as thread:

        def start_another():
            other = thread.submit(second.capture, list)
            wait([other], timeout=0.1)  # Its chance to barge in.
            return other

        _, other = first.capture(start_another)
        other.result()
    assert gpu.captures == 2


def test_views_and_writes_keep_their_meaning(gpu):
    def function(x, state):
        state.add_(x[0].sum())
        y = x.sin().cos()
        return x[1:], y, y.t()[1], x.expand(2, 3, 2).exp()

    backend = Backend()
    compiled = torch.compile(function, backend=backend)
    ours, theirs = torch.zeros(2), torch.zeros(2)
    for _ in range(3):
        x = torch.randn(5, 4)[2:, 1::2]
        actual, expected = compiled(x, ours), function(x, theirs)
        equal((actual, ours), (expected, theirs))
        assert actual[0].data_ptr() == x[1:].data_ptr()
        assert actual[2].data_ptr() == actual[1].t()[1].data_ptr()
    assert backend.counters.replays == 2


def test_training_gives_eager_gradients_with_two_forwards_pending(gpu):
    model = nn.Sequential(nn.Linear(4, 4), nn.BatchNorm1d(4), nn.Tanh())
    twin, backend = copy.deepcopy(model), Backend()
    compiled = torch.compile(model, backend=backend)
    for _ in range(2):
        a, b = torch.randn(2, 6, 4)
        for run in (compiled, twin):
            (run(a) * run(b)).sum().backward()
        torch.testing.assert_close(
            [p.grad for p in model.parameters()], [p.grad for p in twin.parameters()]
        )
        torch.testing.assert_close(model.state_dict(), twin.state_dict())
    assert (backend.counters.captures, backend.counters.replays) == (2, 6)


def test_random_draws_and_numbers_from_data_are_fresh_each_call(gpu):
    def function(x):
        y = (x + torch.rand_like(x)).abs()
        row = y[y.argmax().item() % 3]
        return (row * y.sum().item()).sin().cos() + torch.rand(2)

    backend = Backend()
    compiled = torch.compile(function, backend=backend, fullgraph=True)
    for seed in range(4):
        x = torch.randn(3, 2)
        torch.manual_seed(seed)
        actual = compiled(x)
        torch.manual_seed(seed)
        equal(actual, function(x))
    assert backend.counters.replays == 6


def test_a_failed_capture_runs_that_piece_eagerly_and_a_lost_device_raises(gpu):
    def function(x):
        return x.sin().cos().tanh().exp().neg()

    gpu.refused.add(torch.ops.aten.cos.default)
    backend = Backend(split_at="aten.tanh.*", warmup_runs=0)
    compiled = torch.compile(function, backend=backend)
    for x in torch.randn(3, 2):
        equal(compiled(x), function(x))
    assert "aten.cos.default is not permitted" in backend.fallback_reason
    counters = backend.counters
    assert (counters.failed_captures, counters.fallbacks, counters.replays) == (1, 3, 3)
    assert not gpu.capturing

    backend.disable_cuda_graphs()
    backend.maybe_enable_cuda_graphs()
    gpu.captures, gpu.lost = 0, True
    with pytest.raises(RuntimeError, match="illegal memory access"):
        compiled(x)


@torch.no_grad()
def test_the_switches_reach_a_compiled_submodule_and_free_its_graphs(gpu):
    backend = Backend(warmup_runs=0)
    inner = nn.Sequential(nn.Linear(4, 4), nn.ReLU())
    model = nn.Sequential(torch.compile(inner, backend=backend))
    x = torch.randn(2, 4)
    with torch.inference_mode():
        model(x.clone())
    assert len(gpu.graphs) == 1
    with cuda_graphs_disabled(model):
        gc.collect()
        assert len(gpu.graphs) == 0
        equal(model(x), inner(x))
        assert backend.fallback_reason == "CUDA graphs are disabled"
        assert WithOptionalCudaGraphs.disable_cuda_graphs_recursive(model) == 0
    equal(model(x), inner(x))
    assert backend.counters.replays == 2

    with gpu.stream(Stream(gpu)):
        model(x)
        assert gpu.current.waited_for == [gpu.default]


def test_an_operator_tagged_unsafe_stays_eager_and_may_call_back_in(gpu):
    backend = Backend(warmup_runs=0)
    inner = torch.compile(lambda x: x.exp().neg(), backend=backend)
    x = torch.randn(2)
    inner(x)
    calls = []

    @torch.library.custom_op(
        "kerf_test::host", mutates_args=(), tags=[torch.Tag.cudagraph_unsafe]
    )
    def host(x: torch.Tensor) -> torch.Tensor:
        calls.append(1)
        return inner(x)

    host.register_fake(torch.empty_like)

    def function(x):
        y = x.sin().cos()
        return (host(y) + y).tanh()

    compiled = torch.compile(function, backend=backend)
    for _ in range(3):
        y = x.sin().cos()
        equal(compiled(x), (y - y.exp()).tanh())
    assert len(calls) == 3


def test_bad_options_are_named():
    with pytest.raises(KerfError, match="max_shapes"):
        Backend(max_shapes=0)
    with pytest.raises(Exception, match="unknown options.*spilt_at"):
        torch.compile(torch.sin, backend="kerf", options={"spilt_at": ""})(
            torch.ones(1)
        )
    with pytest.raises(Exception, match="not a valid regular expression"):
        torch.compile(torch.cos, backend="kerf", options={"split_at": "("})(
            torch.ones(1)
        )
