"""Measurements beside the rated figures and PyTorch's."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from station import DEVPICK, Row, Skip, Station, cuda_route, fast, peer, right

# The targets were set for the H100, and hold for its chip. It must read 3,000 of its 3,352 GB/s.
TARGET_CAPABILITY = "9.0"
SHARES_OF_RATED = {"fp64_gflops": 0.93, "fp32_gflops": 0.93, "memory_gb_s": 3000 / 3352}
SHARES_OF_TORCH = {"h2d_gb_s": 0.95, "d2h_gb_s": 0.95, "matrix_gflops": 0.95}
MOST_SECONDS = 0.3


def has_targets(device: Any) -> bool:
    return bool(cuda_route(device).get("capability") == TARGET_CAPABILITY)


def figures(measured: Any) -> dict[str, float]:
    return {key: measured[key] for key in measured if key.endswith(("_gflops", "_gb_s", "_us"))}


def beside(device: Any, key: str, other: float | None, shares: dict[str, float]) -> Row:
    route = cuda_route(device)
    figure = route["measured"][key]
    what = f"{route['spec']} {key}"
    if key == "matrix_gflops":
        what += f" by {route['measured']['matrix_instructions']}"
    if not other:
        return Row("", what, f"{figure:g}")
    ours, theirs = f"{figure:g} ({figure / other:.1%})", f"{other:.6g}"
    if key not in shares or not has_targets(device):
        return Row("", what, ours, theirs)
    what += f", at least {shares[key]:.1%}"
    return Row(fast(figure >= shares[key] * other), what, ours, theirs)


def measure(station: Station, spec: str, *options: str) -> Any:
    """The device that the spec names, with only that route."""
    name = "-".join(["measure", spec.replace(":", "-"), *(o.strip("-") for o in options)])
    snapshot = station.json(DEVPICK, "measure", spec, "--json", *options, keep=f"{name}.json")
    routes = ((device, route) for device in snapshot["devices"] for route in device["apis"])
    return next({**d, "apis": [route]} for d, route in routes if route.get("spec") == spec)


def everything(station: Station) -> Iterator[Row]:
    """The JIT's cache is empty, so this is also the time of a user's very first run."""
    result = station.attempt(DEVPICK, "measure", "--api", "cuda", "--json")
    station.keep("measure.json", result.stdout)
    yield Row(right(result.returncode == 0), "measure", result.stderr.strip())
    for route in map(cuda_route, station.measured_devices()):
        seconds = route["measured"]["wall_seconds"]
        yield Row("", f"{route['spec']}, compiling included", f"{1e3 * seconds:.0f} ms")


def beside_rated(station: Station) -> Iterator[Row]:
    for spec in [cuda_route(device)["spec"] for device in station.measured_devices()]:
        device = measure(station, spec)
        measured = cuda_route(device)["measured"]
        rated = device.get("rated", {})
        for key in figures(measured):
            yield beside(device, key, rated.get(key), SHARES_OF_RATED)
        seconds = measured["wall_seconds"]
        verdict = fast(seconds <= MOST_SECONDS) if has_targets(device) else ""
        yield Row(verdict, f"{spec} from its context on", f"{1e3 * seconds:.0f} ms", "300 ms")
        spread = f"spread {measured['spread']:.1%}"
        yield Row(right(not measured.get("disturbed")), f"{spec} is undisturbed", spread)


def beside_torch(station: Station) -> Iterator[Row]:
    for device in station.measured_devices():
        uuid = device["uuid"]
        theirs = station.json(
            *peer("torch", "rates"), keep=f"torch-{uuid}.json", CUDA_VISIBLE_DEVICES=uuid
        )
        for key in filter(theirs.__contains__, figures(cuda_route(device)["measured"])):
            yield beside(device, key, theirs[key], SHARES_OF_TORCH)


def other_apis(station: Station) -> Iterator[Row]:
    device = station.measured_devices()[0]
    cuda = cuda_route(device)["measured"]
    specs = [r["spec"] for r in device["apis"] if r["api"] != "cuda" and "spec" in r]
    if not specs:
        raise Skip("only CUDA reaches the card")
    for spec in specs:
        for key, figure in figures(measure(station, spec)["apis"][0]["measured"]).items():
            yield Row("", f"{spec} {key}", f"{figure:g}", f"CUDA {cuda.get(key, 'none')}")


def sustained(station: Station) -> Iterator[Row]:
    spec = cuda_route(station.measured_devices()[0])["spec"]
    held = cuda_route(measure(station, spec, "--duration", "3s"))["assessment"]["sustained"]
    ours = f"{held['first']:g} then {held['last']:g}"
    yield Row("", f"{spec} fp32_gflops over 3 s", ours, held.get("cause", ""))
