"""Public: a test that fails when a model falls back more than it may."""

def _quote(word):
    return "'" + word.replace("'", "'\\''") + "'"

def _path(file):
    return "./" + file.short_path  # So that no file is taken for a flag or a shipped profile.

def _places(weights, model):
    """Where the model may expect each file: as it lies below the model's folder, or in it."""
    folder = model.short_path.removesuffix(model.basename)
    places = {}
    for weight in weights:
        below = weight.short_path.removeprefix(folder)
        is_below = weight.short_path.startswith(folder) and not below.startswith("../")
        if is_below:
            places[below] = weight

        # A file of another package may lie below the model's folder by chance.
        if not is_below or weight.owner.package != model.owner.package:
            places.setdefault(weight.basename, weight)
    return places

def _one_file(target):
    files = target[DefaultInfo].files.to_list()
    if len(files) != 1:
        fail("backend %s must be one profile file, and it is %d files" % (target.label, len(files)))
    return files[0]

def _model_test_impl(ctx):
    profiles = {place: _one_file(target) for target, place in ctx.attr.profiles.items()}
    backends = [
        _path(profiles[str(i)]) if str(i) in profiles else name
        for i, name in enumerate(ctx.attr.backends)
    ]
    for backend in backends:
        if "," in backend:
            fail("backend %s has a comma, which --backend takes for a list; rename it" % backend)
    gates = {
        "baseline": ctx.file.baseline and _path(ctx.file.baseline),
        "max_partitions": ctx.attr.max_partitions,
        "min_offload": ctx.attr.min_offload,
    }
    flags = ["--%s=%s" % gate for gate in gates.items() if gate[1]]
    if not flags:
        fail("give max_partitions, min_offload or baseline; with none, no plan would fail the test")
    if backends:
        flags.append("--backend=" + ",".join(backends))

    model = ctx.file.model
    places = _places(ctx.files.weights, model)
    script = ctx.actions.declare_file(ctx.label.name + ".sh")
    ctx.actions.expand_template(
        template = ctx.file._template,
        output = script,
        is_executable = True,
        substitutions = {
            "'%{" + key + "}'": " ".join([_quote(word) for word in words])
            for key, words in {
                "flags": flags,
                "model": [_path(model)],
                "places": places.keys(),
                "tool": [_path(ctx.executable._tool)],
                "weights": [_path(weight) for weight in places.values()],
            }.items()
        },
    )
    files = [model] + profiles.values() + ctx.files.baseline + ctx.files.weights + ctx.files.data
    runfiles = ctx.runfiles(files).merge(ctx.attr._tool[DefaultInfo].default_runfiles)
    return [DefaultInfo(executable = script, runfiles = runfiles)]

_model_test = rule(
    implementation = _model_test_impl,
    test = True,
    attrs = {
        "backends": attr.string_list(),
        "baseline": attr.label(allow_single_file = True),
        "data": attr.label_list(allow_files = True),
        "max_partitions": attr.string(),
        "min_offload": attr.string(),
        "model": attr.label(allow_single_file = True, mandatory = True),
        "profiles": attr.label_keyed_string_dict(allow_files = True, doc = "Each one's index in `backends`."),
        "weights": attr.label_list(allow_files = True),
        "_template": attr.label(default = ":model_test.sh", allow_single_file = True),
        # Built as the test is, to share objects with the workspace's own use of Kerf.
        "_tool": attr.label(default = "//tools:partition", executable = True, cfg = "target"),
    },
)

def _is_label(backend):
    """No shipped back end has any of these characters in its name."""
    return type(backend) == "Label" or any([c in backend for c in ".:/@".elems()])

def _limit(name, value):
    """The text of a gate's number. At 0 no plan passes one gate, and none fails the other."""
    if value == None:
        return None
    if type(value) not in ("int", "float") or value <= 0:
        fail("%s must be a number above 0, and it is %r" % (name, value))
    return str(value)

def kerf_model_test(
        name,
        model,
        backend = [],
        max_partitions = None,
        baseline = None,
        min_offload = None,
        weights = [],
        size = "small",
        **kwargs):
    """Runs `kerf partition` on a model, and fails if a gate does. Give at least one gate.

    Args:
      name: the target.
      model: the model file.
      backend: a shipped back end's name or a profile file's label, or a list of
        those, best first.
      max_partitions: gate: fail on more partitions, or none.
      baseline: gate: fail on a plan worse than this stored JSON report.
      min_offload: gate: fail if a smaller percentage of the nodes is offloaded.
      weights: the model's external-data files.
      size: as for any test.
      **kwargs: as for any test. `args` takes further flags of `kerf partition`,
        and `data` the files that they name with $(rootpath).
    """
    if type(backend) == "string":
        backend = backend.split(",")
    elif type(backend) == "Label":
        backend = [backend]
    _model_test(
        name = name,
        size = size,
        model = model,
        backends = [str(entry) for entry in backend],
        profiles = {entry: str(i) for i, entry in enumerate(backend) if _is_label(entry)},
        max_partitions = _limit("max_partitions", max_partitions),
        min_offload = _limit("min_offload", min_offload),
        baseline = baseline,
        weights = weights,
        **kwargs
    )
