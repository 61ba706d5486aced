// libFuzzer's entry point for each parser in Kerf; KERF_FUZZ names the target.
// They share one binary because they share most of their libraries.
//
// An input that parses is also put to use, since what a parser lets through
// must be safe for all that comes after it.

#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_split.h"
#include "accel/device_setting.h"
#include "accel/ipu.h"
#include "accel/profiles/catalog.h"
#include "accel/profiles/lists/from_list.h"
#include "accel/profiles/profile.h"
#include "accel/visible_devices.h"
#include "base/file.h"
#include "base/host/fake_host.h"
#include "base/os.h"
#include "base/proto_io.h"
#include "base/status_macros.h"
#include "base/text.h"
#include "base/text_file.h"
#include "cudagraphs/planning/capture.h"
#include "cudagraphs/planning/histogram.h"
#include "cudagraphs/planning/sizes.h"
#include "envinfo/collect.h"
#include "envinfo/diff.h"
#include "envinfo/libraries.h"
#include "envinfo/redact.h"
#include "envinfo/torch_build.h"
#include "graph/graph.h"
#include "graph/load.h"
#include "graph/model.h"
#include "graph/onnx/model.h"
#include "graph/overrides.h"
#include "graph/proto_form.h"
#include "graph/pt2/testing.h"
#include "graph/text_form.h"
#include "partition/baseline.h"
#include "partition/cost/node_times.h"
#include "partition/explain/explain.h"
#include "partition/fix/fix.h"
#include "partition/render/render.h"
#include "partition/report.pb.h"
#include "partition/split/manifest.pb.h"
#include "partition/split/placement.h"
#include "partition/split/plan_file.h"
#include "partition/split/split.h"
#include "partition/split/staging.h"
#include "re2/re2.h"

namespace kerf {
namespace {

void Require(bool holds, std::string_view what) {
  if (holds) return;
  std::cerr << "broken promise: " << what << '\n';
  std::abort();
}

void RequireOk(const absl::Status& status) {
  Require(status.ok(), status.message());
}

// The path of a file in memory that holds `bytes` until the next call.
std::string AsFile(std::string_view bytes) {
  static const int fd = os::NewMemoryFile();
  Require(ftruncate(fd, 0) == 0 && lseek(fd, 0, SEEK_SET) == 0,
          "a scratch file");
  RequireOk(WriteAll(fd, bytes, "a scratch file"));
  return os::PathOf(fd);
}

const accel::Profile& ProfileFor(const graph::Graph& graph) {
  using graph::Dialect;
  static const auto& profiles =
      *new std::vector{*accel::LoadProfile("qnn", Dialect::kOnnx),
                       *accel::LoadProfile("webgpu", Dialect::kOnnx),
                       *accel::LoadProfile("nnapi", Dialect::kOnnx),
                       *accel::LoadProfile("tensorrt_rtx", Dialect::kOnnx),
                       *accel::LoadProfile("xnnpack", Dialect::kAten)};
  return profiles[graph.dialect() == Dialect::kAten ? 4 : graph.num_ops() % 4];
}

absl::StatusOr<partition::Explanation> Explain(
    const graph::Model& model, const partition::ExplainOptions& options) {
  return Explain(model, {ProfileFor(model.graph())}, options);
}

void UseModel(const absl::StatusOr<graph::Model>& model) {
  if (!model.ok()) return;
  const graph::Graph& graph = model->graph();
  RequireOk(graph::ParseText(ToText(graph)).status());
  RequireOk(FromProto(ToProto(graph)).status());
  RequireOk(cudagraphs::PlanCapture(*model).status());

  const auto answer = Explain(
      *model,
      {.connected = graph.num_values() % 2 == 0,
       .objective = static_cast<partition::Objective>(graph.num_nodes() % 3),
       .advise = graph.num_nodes() < 20});
  RequireOk(answer.status());
  // A runtime has other constants, which the Split target covers.
  if (answer->report.backends(0).runtime().empty())
    RequireOk(split::PlaceByNames(graph, answer->report).status());
  const auto format = static_cast<render::Format>(
      graph.num_values() % std::size(render::kFormatNames));
  Require(IsValidUtf8(*render::Render(*model, answer->report, format)),
          "a report is UTF-8");
}

void UseGraph(absl::StatusOr<graph::Graph> graph) {
  if (graph.ok()) UseModel(graph::Model(*std::move(graph)));
}

// ONNX, a .pt2 archive, an FX dump or a graph proto, as its seeds are.
void Model(std::string_view bytes) { UseModel(graph::Model::FromBytes(bytes)); }

absl::StatusOr<std::string> OnnxAsText(const std::string& path,
                                       int64_t most_parsed) {
  KERF_ASSIGN_OR_RETURN(const auto file,
                        graph::OnnxFile::Read(path, "model", most_parsed));
  KERF_ASSIGN_OR_RETURN(const auto model, graph::OnnxModel::Infer(
                                              file, {}, /*with_types=*/false));
  return ToText(model.graph());
}

// ONNX read as a very large model is, with its nodes left in wire form.
void PackedOnnx(std::string_view bytes) {
  const std::string path = AsFile(bytes);
  const auto packed = OnnxAsText(path, /*most_parsed=*/0);
  const auto parsed = OnnxAsText(path, graph::kMaxNodes);
  Require(packed.ok() == parsed.ok(),
          (packed.ok() ? parsed : packed).status().message());
  Require(!packed.ok() || *packed == *parsed, "packing changes nothing");
}

// An ONNX model, beside a file of external data.
absl::StatusOr<graph::Model> WithWeights(std::string_view bytes) {
  const std::filesystem::path folder = std::filesystem::temp_directory_path();
  std::ofstream(folder / "model.onnx", std::ios::binary) << bytes;
  std::ofstream(folder / "weights", std::ios::binary) << std::string(4096, 'w');
  return graph::Model::Load(folder / "model.onnx");
}

// Such a model through to its stages.
void Split(std::string_view bytes) {
  const std::filesystem::path folder = std::filesystem::temp_directory_path();
  const auto model = WithWeights(bytes);
  if (!model.ok()) return;
  const auto answer = Explain(*model, {.advise = false});
  RequireOk(answer.status());
  split::SplitOptions options = {.folder = folder / "stages", .force = true};
  if (bytes.size() % 2 == 0) options.inline_limit = 0;
  if (bytes.size() % 3 != 0) options.stages = 1 + bytes.size() % 7;
  const auto manifest = bytes.size() % 3 == 1
                            ? split::Split(*model, split::AtValues{}, options)
                            : split::Split(*model, *answer, options);
  Require(!absl::IsInternal(manifest.status()), manifest.status().message());
  if (!manifest.ok()) return;
  Require(!options.stages || manifest->stages_size() == options.stages,
          "there are as many stages as was asked");
  for (const split::StageInfo& stage : manifest->stages())
    RequireOk(graph::LoadGraph(folder / "stages" / stage.file()).status());
}

// The same through the rewrites, on a back end that lacks one of its operators.
void Fix(std::string_view bytes) {
  const auto model = WithWeights(bytes);
  if (!model.ok() || model->graph().num_ops() == 0) return;
  const graph::Graph& graph = model->graph();
  const std::vector<partition::Target> targets = {ProfileFor(graph)};
  fix::FixOptions options = {
      .out = std::filesystem::temp_directory_path() / "fixed.onnx",
      .force = true,
      .approximate = bytes.size() % 2 == 0};
  options.plan.unsupported = {
      RE2::QuoteMeta(graph.op_by_id(bytes.size() / 2 % graph.num_ops()).name)};
  if (auto answer = Explain(*model, targets, options.plan); answer.ok())
    fix::AddRecipes(*model, targets, options.plan, answer->report);
  const auto report = fix::Fix(*model, targets, options);
  if (!report.ok()) return;
  const auto fixed = graph::Model::Load(options.out);
  RequireOk(fixed.status());
  options.out.clear();
  const auto again = fix::Fix(*fixed, targets, options);
  RequireOk(again.status());
  Require(again->edits().empty(), "fixing twice changes nothing");
  Require(again->before().partitions() == report->after().partitions(),
          "the written model has the plan that was reported");
}

// A decoder whose cache is given a fixed length.
void Cache(std::string_view bytes) {
  const auto model = WithWeights(bytes);
  if (!model.ok()) return;
  const fix::FixOptions options = {
      .out = std::filesystem::temp_directory_path() / "fixed.onnx",
      .force = true,
      .plan = {.supported = {".*"}},
      .cache_length = 12};
  if (fix::Fix(*model, {}, options).ok())
    RequireOk(graph::Model::Load(options.out).status());
}

// The JSON of a .pt2, which mutations seldom reach through the zip's checksums:
// the program, a form feed, and the index of its weights.
void Program(std::string_view bytes) {
  std::vector<std::string> parts = absl::StrSplit(bytes, '\f');
  parts.resize(2, R"({"config": {}})");
  Model(graph::pt2::MakeZip(
      {{"m/models/model.json", parts[0]},
       {"m/data/weights/model_weights_config.json", parts[1]},
       {"m/data/weights/weight_0", "bytes"}}));
}

void TextForm(std::string_view bytes) { UseGraph(graph::ParseText(bytes)); }

const graph::Graph& SmallGraph() {
  static const auto* const graph = new graph::Graph(*graph::ParseText(R"(
    opset ai.onnx 17
    x: float32[N,4] = input()
    w: int64[2] = weight() is [1, 2]
    a: float32[N,4] = Pad(x, w, mode="reflect")
    b = Conv(a, w, strides=[1, 1])
    c = Relu(a)
    d = Add(b, c)
    return d)"));
  return *graph;
}

void Plan(std::string_view bytes) {
  graph::Overrides overrides;
  auto plan = split::ReadPlan(AsFile(bytes));
  if (!plan.ok() || !split::AddSizes(*plan, overrides).ok()) return;
  Require(CompareWithBaseline(*plan, *plan).worse().empty(),
          "no plan is worse than itself");
  plan->clear_model();
  const auto placement = split::PlaceByNames(SmallGraph(), *plan);
  if (placement.ok()) RequireOk(MakeStages(SmallGraph(), *placement).status());
}

void Profile(std::string_view bytes) {
  const auto profile = accel::Profile::Parse(bytes);
  for (graph::NodeId n = 0; profile.ok() && n < SmallGraph().num_nodes(); ++n) {
    for (const accel::Failure& failure :
         profile->Judge(SmallGraph(), n).failures) {
      Require(!failure.cause.ToString().empty(), "a failure has a cause");
    }
  }
}

void OperatorList(std::string_view bytes) {
  const auto listed = accel::ProfileFromList(DecodeText(bytes));
  if (listed.ok())
    RequireOk(accel::Profile::Parse(ToTextproto(listed->profile)).status());
}

void NodeTimes(std::string_view bytes) {
  const auto times = partition::NodeTimes::Read(AsFile(bytes));
  if (!times.ok()) return;
  for (const auto us : times->For(SmallGraph()))
    Require(us.value_or(0) >= 0, "no time is negative");
}

void Histogram(std::string_view bytes) {
  const auto histogram = cudagraphs::ReadHistogram(AsFile(bytes));
  if (!histogram.ok()) return;
  const std::vector<cudagraphs::Bin>& bins = histogram->bins;
  const int64_t largest = bins.back().size;
  const std::vector<int64_t> sizes = BestSizes(bins, largest, /*budget=*/3);
  Require(
      sizes.size() <= 3 && sizes.back() == largest && Padding(bins, sizes) >= 0,
      "sizes keep to the budget and hold the largest batch");
}

void Devices(std::string_view bytes) {
  constexpr int kVisible = 4;
  const accel::GpuIds gpus[] = {{"GPU-1f"}, {"GPU-1e", {"MIG-2e"}}, {""}};
  for (const int index : VisibleGpus(bytes, gpus))
    Require(index >= 0 && index < std::ssize(gpus), "a real GPU");
  accel::ParseDeviceCount(bytes, "cpu", 1).IgnoreError();
  const auto indices =
      accel::ParseDeviceIndices(bytes, "cuda", kVisible, kVisible);
  if (!indices.ok()) return;
  for (const int index : *indices)
    Require(index >= 0 && index < kVisible, "a real device");
}

// What programs print and files hold, with form feeds between.
void Probes(std::string_view bytes) {
  std::vector<std::string> parts = absl::StrSplit(bytes, '\f');
  parts.resize(6, parts[0]);
  accel::ParseGcInventory(bytes);
  envinfo::HasCodeFor(envinfo::FindArchitectures(bytes), /*capability=*/86);
  envinfo::HasRunPath(bytes);
  envinfo::ShortenUrls(bytes);
  FakeHost host;
  host.SetVariable("PATH", "/env/bin");
  host.SetVariable("CUDA_VISIBLE_DEVICES", parts[5]);
  host.Prints("", parts[0]);
  host.Prints("nvidia-smi", parts[1]);
  host.Prints("python", parts[2]);
  const std::string site = "/env/lib/python3.12/site-packages/";
  host.AddFile("/env/bin/python3").executable = true;
  host.AddFile(site + "torch/__init__.py");
  host.AddFile(site + "torch/version.py", parts[3]);
  host.AddFile(site + "torch-2.1.dist-info/METADATA", parts[4]);
  for (const char* path :
       {"/etc/os-release", "/proc/cpuinfo", "/proc/driver/nvidia/version",
        "/env/conda-meta/pytorch-2.1-0.json"}) {
    host.AddFile(path, parts[4]);
  }
  const auto report = envinfo::Collect(host, {.deep = bytes.size() % 2 == 0});
  RequireOk(report.status());
  RequireOk(ToJson(*report).status());
}

void PastedReport(std::string_view bytes) {
  const auto report =
      envinfo::ParseReport(DecodeText(std::string(bytes)), "pasted");
  if (report.ok()) RequireOk(ToJson(envinfo::Compare(*report, {})).status());
}

using Target = void (*)(std::string_view);

Target ChosenTarget() {
  const std::map<std::string_view, Target> targets = {
      {"cache", Cache},
      {"devices", Devices},
      {"fix", Fix},
      {"fx_dump", Model},
      {"graph_proto", Model},
      {"histogram", Histogram},
      {"node_times", NodeTimes},
      {"onnx", Model},
      {"operator_list", OperatorList},
      {"packed_onnx", PackedOnnx},
      {"pasted_report", PastedReport},
      {"plan", Plan},
      {"probes", Probes},
      {"profile", Profile},
      {"pt2_archive", Model},
      {"pt2_program", Program},
      {"split", Split},
      {"text_form", TextForm}};
  const char* name = std::getenv("KERF_FUZZ");
  const auto found = targets.find(name == nullptr ? "" : name);
  Require(found != targets.end(), "KERF_FUZZ names a target");
  return found->second;
}

}  // namespace
}  // namespace kerf

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const kerf::Target target = kerf::ChosenTarget();
  target({reinterpret_cast<const char*>(data), size});
  return 0;
}
