"""PyTorch and a SYCL library in one process.

usage: beside_torch.py LIBRARY [CHECK...], where LIBRARY is built from conformance/sycl/sycl_library.cpp.
It exits with 77 if there is no PyTorch with CUDA. It needs the card to itself.
"""

import ctypes
import sys
import time
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int, c_size_t, c_void_p
from types import SimpleNamespace

NOT_RUN = 77
COUNT = 1 << 20
GIB = 1 << 30

try:
    import torch
except ImportError as error:
    print(f"there is no PyTorch: {error}")
    sys.exit(NOT_RUN)


def load(path: str) -> ctypes.CDLL:
    def succeeded(result: int | None, function: Callable[..., int], arguments: tuple[int, ...]) -> int:
        assert result, f"SYCL's {function.__name__}{arguments} failed"
        return result

    library = ctypes.CDLL(path)
    library.allocate.restype = c_void_p
    for function, parameters in [
        (library.allocate, [c_size_t]),
        (library.release, [c_void_p]),
        (library.fill, [c_void_p, c_size_t, c_int]),
        (library.add, [c_void_p, c_size_t, c_int]),
        (library.copy, [c_void_p, c_void_p, c_size_t]),
        (library.finish, []),
    ]:
        function.argtypes, function.errcheck = parameters, succeeded
    return library


sycl = load(sys.argv[1])


def sycl_block(value: int) -> int:
    block = sycl.allocate(4 * COUNT)
    sycl.fill(block, COUNT, value)
    return block


def as_tensor(block: int) -> torch.Tensor:
    interface = {"data": (block, False), "shape": (COUNT,), "typestr": "<i4", "version": 2}
    tensor = torch.as_tensor(SimpleNamespace(__cuda_array_interface__=interface), device="cuda")
    assert tensor.data_ptr() == block, "PyTorch made a copy"
    return tensor


def holds(block: int, value: int) -> bool:
    host = torch.empty(COUNT, dtype=torch.int32)
    sycl.copy(host.data_ptr(), block, 4 * COUNT)
    sycl.finish()
    return bool((host == value).all())


def torch_uses_our_memory() -> None:
    block = sycl_block(3)
    sycl.add(block, COUNT, 4)
    sycl.finish()
    as_tensor(block).mul_(6)
    torch.cuda.synchronize()
    assert holds(block, 42)
    sycl.release(block)


def we_use_torchs_memory() -> None:
    tensor = torch.full((COUNT,), 40, dtype=torch.int32, device="cuda")
    torch.cuda.synchronize()
    sycl.add(tensor.data_ptr(), COUNT, 2)
    assert holds(tensor.data_ptr(), 42) and bool((tensor == 42).all())


def a_freed_block_waits_for_torchs_stream() -> None:
    # The blocks on both sides keep the memory mapped, so a late write cannot fault.
    before, old, after = (sycl_block(0) for _ in range(3))
    sycl.finish()
    tensor = as_tensor(old)
    tensor.fill_(0)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(400_000_000)
        tensor.fill_(7)
    sycl.release(old)
    fresh = [sycl_block(0) for _ in range(16)]
    sycl.finish()
    torch.cuda.synchronize()
    assert all(holds(block, 0) for block in fresh)
    for block in [before, after, *fresh]:
        sycl.release(block)


def launches(block: int) -> None:
    for _ in range(400):
        sycl.add(block, COUNT, 1)


def all_calls(block: int) -> None:
    for size in 4096, 4 * COUNT, GIB:
        for _ in range(2):
            temporary = sycl.allocate(size)
            sycl.fill(temporary, size // 4, 0)
            sycl.release(temporary)
            sycl.finish()
    launches(block)
    sycl.finish()


def on_another_thread(calls: Callable[[int], None]) -> Callable[[int], None]:
    def run(block: int) -> None:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(calls, block).result()

    return run


def capture_beside(mode: str, calls: Callable[[int], None]) -> None:
    block = sycl_block(-1)
    sycl.add(block, COUNT, 1)
    sycl.finish()
    tensor = torch.zeros(COUNT, dtype=torch.int32, device="cuda").add_(1).mul_(1)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, capture_error_mode=mode):
        tensor.add_(2)
        calls(block)
        tensor.mul_(3)
    for _ in range(2):
        graph.replay()
    assert bool((tensor == 33).all()) and holds(block, 400)
    sycl.release(block)


def a_global_capture_survives_our_launches() -> None:
    capture_beside("global", launches)
    capture_beside("global", on_another_thread(launches))


def a_thread_local_capture_survives_all_calls_of_another_thread() -> None:
    capture_beside("thread_local", on_another_thread(all_calls))


def unlike_upstream_a_global_capture_survives_all_calls() -> None:
    capture_beside("global", all_calls)


def unlike_upstream_a_global_capture_survives_all_calls_of_another_thread() -> None:
    capture_beside("global", on_another_thread(all_calls))


def torch_can_have(gibs: int) -> bool:
    try:
        tensors = [torch.empty(GIB, dtype=torch.uint8, device="cuda") for _ in range(gibs)]
        return int(tensors[-1].fill_(5)[-1]) == 5
    except torch.OutOfMemoryError:
        return False


def each_can_fill_the_card_after_the_other() -> None:
    torch.cuda.empty_cache()
    gibs = torch.cuda.mem_get_info()[0] // GIB - 2
    for sizes in [gibs * GIB], [GIB] * gibs, [GIB // 8] * (8 * gibs):
        blocks = [sycl.allocate(size) for size in sizes]
        for block in blocks:
            sycl.fill(block, COUNT, 1)
        sycl.finish()
        for block in blocks:
            sycl.release(block)
        freed, tries = time.monotonic(), 1
        while not torch_can_have(gibs) and time.monotonic() < freed + 5:
            tries += 1
        waited = time.monotonic() - freed
        torch.cuda.empty_cache()
        assert tries == 1, f"after {len(sizes)} blocks were freed, PyTorch tried {tries} times in {waited:.1f} s"
    sycl.release(sycl.allocate(gibs * GIB))


# A spoilt capture leaves PyTorch unusable, so those that upstream's adapter spoils come last.
CHECKS = [
    torch_uses_our_memory,
    we_use_torchs_memory,
    a_freed_block_waits_for_torchs_stream,
    each_can_fill_the_card_after_the_other,
    a_global_capture_survives_our_launches,
    a_thread_local_capture_survives_all_calls_of_another_thread,
    unlike_upstream_a_global_capture_survives_all_calls,
    unlike_upstream_a_global_capture_survives_all_calls_of_another_thread,
]


def main(names: list[str]) -> int:
    if not torch.cuda.is_available():
        print(f"PyTorch {torch.__version__} has no CUDA device")
        return NOT_RUN
    print(f"PyTorch {torch.__version__}")
    by_name = {check.__name__: check for check in CHECKS}
    chosen, failed = [by_name[name] for name in names] or CHECKS, 0
    for check in chosen:
        try:
            check()
            print(f"ok   {check.__name__}", flush=True)
        except Exception:
            failed += 1
            traceback.print_exc(limit=3)
            print(f"FAIL {check.__name__}", flush=True)
    print(f"{len(chosen) - failed} passed, {failed} failed")
    return int(failed > 0)


sys.exit(main(sys.argv[2:]))
