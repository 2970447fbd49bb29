"""Users' own passes and dialects."""

import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import kopt
from kopt import cuda
from kopt.extend import Builder

SOURCE = """
kernel.func @k(%x: memref<?xi32>, %y: memref<?xi32>) {
  %i = kernel.global_id x
  %n = arith.constant 3 : index
  %is_early = arith.cmpi ult, %i, %n : index
  scf.if %is_early {
    %old = memref.load %x[%i] : memref<?xi32>
    %five = arith.constant 5 : i32
    %new = arith.muli %old, %five : i32
    memref.store %new, %y[%i] : memref<?xi32>
  }
  kernel.return
}
"""
POINTS = ["input", "kernel", "optimized", "gpu"]


def adding(amount):
    """Different passes of one name."""

    def add(module):
        for store in module.walk("memref.store"):
            b, value = Builder.before(store), store.operands[0]
            store.set_operand(0, b.op("arith.addi", value, b.constant(amount, value.type)))

    return add


def run(device, *passes, source=SOURCE, **options):
    options, x, y = kopt.Options(passes=passes, **options), np.arange(3, dtype="i"), np.zeros(3, "i")
    kernel = device.load(kopt.Module.parse(source, options=options), options).kernel("k")
    assert (kernel.prepare(1, 4, x, y).variant is not None) == (options.opt_level == 3)
    kernel.launch(1, 4, x, y)
    return [*x, *y]


def test_a_pipeline_makes_a_new_module():
    module = kopt.Module.parse(SOURCE, "k.mlir")
    lowered = module.run_passes("builtin.module(canonicalize,convert-kernel-to-gpu)")
    assert (module.text, "gpu.func @k" in lowered.text, '"k.mlir":10:5' in lowered.text) == (
        SOURCE,
        True,
        True,
    )
    assert ".entry k" in lowered.compile("ptx").text


def test_upstreams_passes_take_parallel_loops_to_the_gpu(device):
    text = """
func.func @main(%x: memref<8xindex>) {
  affine.parallel (%i) = (0) to (8) {
    affine.store %i, %x[%i] : memref<8xindex>
  }
  return
}"""
    pipeline = "lower-affine,func.func(gpu-map-parallel-loops),convert-parallel-loops-to-gpu,lower-affine"
    options = kopt.Options(passes=[("input", pipeline)])
    module = kopt.Module.parse(text, options=options)
    device.load(module, options).function("main")(x := np.zeros(8, "l"))
    assert (len(module.signatures), [*x]) == (1, [*range(8)])


def test_the_command_runs_pipelines():
    command = [sys.executable, "-m", "kopt", "--inline", "--sccp", "--convert-kernel-to-gpu"]
    assert "gpu.func @k" in subprocess.run(command, input=SOURCE, capture_output=True, text=True).stdout


def test_the_ir_can_be_read():
    def read(module):
        [kernel], [product] = module.regions[0][0].ops, module.walk("arith.muli")
        x, five = kernel.regions[0][0].arguments[0], product.operands[1].defining_op
        seen.extend([module.parent, kernel.attribute("sym_name").value, five.attribute("value").value])
        seen.extend([str(x.type.element), x.type.shape, x.defining_op, [op.name for op in x.users]])
        seen.extend([product.parent.name, product.location.line, product in set(kernel.walk()), str(five)])

    seen = []
    kopt.Module.parse(SOURCE).run_passes(read)
    assert seen[:-1] == [None, "k", 5, "i32", (None,), None, ["memref.load"], "scf.if", 9, True]
    assert seen[-1].endswith("arith.constant 5 : i32")


@pytest.mark.parametrize("level", [1, 3])
@pytest.mark.parametrize("point", POINTS)
def test_a_function_runs_at_its_point(device, point, level):
    assert run(device, (point, adding(1)), opt_level=level)[3:] == [1, 6, 11]


@pytest.mark.parametrize("level", [1, 3])
def test_an_array_that_only_a_pass_writes_comes_back(device, level):
    def store_to_both(module):
        [store], [load] = module.walk("memref.store"), module.walk("memref.load")
        Builder.before(store).build("memref.store", store.operands[0], *load.operands)

    assert run(device, ("kernel", store_to_both), opt_level=level) == [0, 5, 10] * 2


def test_regions_are_built_and_filled(cpu):
    def all_but_the_first(module):
        [store] = module.walk("memref.store")
        b = Builder.before(store)
        branch = b.build("scf.if", b.op("arith.cmpi ne", store.operands[2], b.constant(1, "index")))
        inner = Builder.at_end(branch.add_block(0))
        inner.take(store)
        inner.build("scf.yield")

    assert run(cpu, ("kernel", all_but_the_first))[3:] == [0, 0, 10]


def test_the_cache_never_serves_another_pass(tmp_path):
    def cubin(*passes):
        return kopt.Module.parse(SOURCE).compile("cubin", kopt.Options(passes=passes)).data

    cases = [(), [("kernel", adding(1))], [("kernel", adding(2))]]
    fresh = [cubin(*passes) for passes in cases]
    kopt.set_cache_folder(tmp_path)
    try:
        assert [cubin(*passes) for passes in cases * 2] == fresh * 2
    finally:
        kopt.set_cache_folder(None)
    assert len(set(fresh)) == 3


def test_a_dialect_is_lowered_by_a_pass(device):
    def lower(module):
        for op in module.walk("toy.times"):
            op.replace(Builder.before(op).op("arith.muli", *op.operands))

    irdl = """irdl.dialect @toy { irdl.operation @times {
      %i32 = irdl.is i32  irdl.operands(a: %i32, b: %i32)  irdl.results(product: %i32) } }"""
    source = SOURCE.replace("arith.muli %old, %five : i32", '"toy.times"(%old, %five) : (i32, i32) -> i32')
    assert run(device, ("input", lower), source=source, dialects=[irdl], opt_level=3)[3:] == [0, 5, 10]
    with pytest.raises(kopt.CompileError, match="unregistered dialect"):
        kopt.Module.parse(source)


def test_a_jitted_kernel_takes_passes():
    @cuda.jit(passes=[("kernel", adding(2))])
    def one(y):
        y[0] = 1

    one[1, 1](y := np.zeros(1, "i"))
    assert y[0] == 3


def test_reports_are_located():
    def report(module):
        module.walk("arith.muli")[0].warn("a product")
        module.walk("scf.if")[0].remark("a branch")

    options = kopt.Options(passes=[("kernel", report)], remarks=True)
    found = kopt.Module.parse(SOURCE, "k.mlir").compile("gpu", options).diagnostics
    assert [*map(str, found)] == ["k.mlir:9:12: warning: a product", "k.mlir:6:3: remark: a branch"]


def test_an_exception_reaches_the_caller(cpu):
    def refuse(module):
        raise module.walk("arith.muli")[-1].error("no products")

    with pytest.raises(kopt.CompileError, match=":9:12: error: no products"):
        run(cpu, ("gpu", refuse))
    with pytest.raises(ZeroDivisionError):
        run(cpu, ("input", lambda module: 1 / 0))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda m: m.erase(), "cannot erase its module"),
        (lambda m: m.walk("arith.muli")[0].erase(), "while its values are used"),
        (lambda m: (op := m.walk("arith.muli")[0]).replace(*op.results), "a value that goes with it"),
        (lambda m: m.walk("arith.muli")[0].replace(), "has 1 results, not 0"),
        (lambda m: m.walk("kernel.return")[0].erase(), "the pass '<lambda>' has left it so"),
        (lambda m: Builder.before(m).build("kernel.barrier"), "outside its module"),
        (lambda m: Builder.before(m.walk()[1]).build("arith.plus"), "is no op"),
        (lambda m: Builder.before(m.walk()[1]).constant(1, "f33"), "'f33' is not a type"),
        (lambda m: Builder.before(m.walk()[1]).take(m.walk()[0]), "cannot be moved into itself"),
        (lambda m: m.walk()[0].set_attribute("sym_name", '"other"'), "changed the kernels"),
        (
            lambda m: Builder.at_end(m.regions[0][0]).build(
                "memref.global v", attributes={"type": "memref<i32>", "initial_value": "unit"}
            ),
            "added a device variable, which it can do at the point 'kernel', but not at 'optimized'",
        ),
    ],
)
def test_a_bad_edit_is_an_error(cpu, edit, message):
    with pytest.raises(kopt.CompileError, match=message):
        run(cpu, ("optimized", edit))


def test_a_stale_handle_is_an_exception():
    def uses(op, value, block, b):
        return [
            lambda: op.name,
            lambda: value.type,
            lambda: block.ops,
            lambda: b.constant(1, "i32"),
            op.erase,
        ]

    def are_refused(all_uses, why):
        for use in all_uses:
            with pytest.raises(kopt.InvalidError, match=why):
                use()

    def erase_the_branch(module):
        [branch], [op] = module.walk("scf.if"), module.walk("arith.muli")
        kept.extend(uses(op, op.results[0], branch.regions[0][0], Builder.before(op)))
        ThreadPoolExecutor(1).submit(are_refused, kept, "only in the call").result()
        kopt.Module.parse(SOURCE).run_passes(lambda inner: are_refused(kept, "only in the call"))
        branch.erase()
        are_refused(kept, "erased")

    kept = []
    assert "scf.if" not in kopt.Module.parse(SOURCE).run_passes(erase_the_branch).text
    are_refused(kept, "only in the call")


def test_random_edits_never_crash():
    names = [
        "arith.addi",
        "arith.select",
        "memref.load",
        "scf.if",
        "scf.for",
        "scf.yield",
        "kernel.atomic add",
    ]
    attributes = ["value", "sym_name", "function_type", "operandSegmentSizes", "predicate"]

    def scramble(module):
        ops, pick = [module, *module.walk()], choices.choice
        values = [value for op in ops for value in op.results]
        edits = [
            lambda op: op.erase(),
            lambda op: op.replace(*(pick(values) for _ in op.results)),
            lambda op: op.set_operand(choices.randrange(3), pick(values)),
            lambda op: op.set_attribute(
                pick(attributes), pick([None, "1 : i64", "f32", '"a"', "array<i32: 9>"])
            ),
            lambda op: values.extend(op.add_block(choices.randrange(2), ["index"]).arguments),
            lambda op: Builder.before(op).take(pick(ops)),
            lambda op: ops.append(
                Builder.before(op).build(pick(names), *choices.sample(values, choices.randrange(4)))
            ),
            lambda op: pick(values).replace_uses(pick(values)),
            lambda op: (str(op), op.walk(), op.operands),
        ]
        for _ in range(choices.randrange(1, 12)):
            with suppress(kopt.Error):
                pick(edits)(pick(ops))

    module, choices, outcomes = kopt.Module.parse(SOURCE), random.Random(1), set()
    for _ in range(400):
        try:
            outcomes.add(bool(module.run_passes(scramble)))
        except kopt.CompileError as error:
            assert "internal error" not in str(error)
            outcomes.add(False)
    assert outcomes == {False, True}


ASK_WHILE_COMPILING = """
import sys, threading, time, kopt

def dawdle(module):
    started.set()
    time.sleep(0.2)

started, options = threading.Event(), kopt.Options(passes=[("gpu", dawdle)])
kernel = kopt.Device("cpu").load(kopt.Module.parse(sys.argv[1]), options, _lazily=True).kernel("k")
threading.Thread(target=lambda: kernel.resources).start()
started.wait()
print(kernel.resources.max_threads)
"""


def test_a_thread_may_wait_for_another_threads_pass():
    command = [sys.executable, "-c", ASK_WHILE_COMPILING, SOURCE]
    done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert done.stdout == "1024\n", done.stderr


def test_the_example_counts_global_accesses(tmp_path):
    examples = (folder / "examples/count_accesses.py" for folder in Path(__file__).parents)
    (tmp_path / "count.py").write_text(next(filter(Path.exists, examples)).read_text())
    done = subprocess.run([sys.executable, "count.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout == "131072 loads and 131072 stores\n", done.stderr
