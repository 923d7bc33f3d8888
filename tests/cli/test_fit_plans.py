"""Where layers go, what is refused, and what is advised."""

import json
import random

import fit_families as families
import nvidia
import pytest
from harness import GIB, MIB, by_spec
from snapshots import card, cpu, machine, other

OLD_CARD = machine(card(0, gib=12, capability="3.7"))
INTEGRATED = other("vulkan:0", "intel", "integrated", gib=32)
MAC = machine(other("metal:0", "apple", "integrated", gib=48), ram=64, available=50)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {name: make().write(folder / name) for name, make in families.FAMILIES.items()}


@pytest.fixture
def fit(devpick, models):
    def plan(name, snapshot, *arguments, status=0):
        model = [models[name]] if name else []
        return devpick.json("fit", *model, *arguments, *devpick.machine(snapshot), status=status)

    return plan


def flag(plan, name):
    return plan["args"][plan["args"].index(name) + 1]


def used(plan):
    return [device for device in plan["devices"][:-1] if device["total"]]


def test_a_model_that_fits_goes_wholly_on_the_gpu(fit):
    plan = fit("llama_8b", machine(card(0, gib=24, bandwidth=1000)), "-c", "32k")
    assert (plan["fits"], plan["placement"], plan["gpu_layers"]) == (True, "gpu", 33)
    assert (plan["ctx"], plan["instances"]) == (32768, 2)
    assert [(d["spec"], d["layers"]) for d in plan["devices"]] == [("cuda:0", 33), ("cpu", 0)]
    assert " ".join(plan["args"]) == (
        "-c 32768 -ngl 33 -dev CUDA0 -fa on -ctk f16 -ctv f16 -b 2048 -ub 512 -np 1 -fit off"
    )


@pytest.mark.parametrize(
    ("name", "arguments", "ctx"),
    [("llama_8b", [], 8192), ("embedding_gemma", [], 2048), ("llama_8b", ["-c", 0], 131072)],
)
def test_the_context_defaults_to_the_trained_one_up_to_8192(fit, name, arguments, ctx):
    assert fit(name, machine(card(0)), *arguments)["ctx"] == ctx


def test_random_plans_are_within_budget_and_cannot_be_bettered(fit):
    rng = random.Random(5)
    placements = set()
    for _ in range(40):
        name = rng.choice(sorted(set(families.FAMILIES) - {"gemma3n_e4b", "gemma4_e4b"}))
        cards = [card(i, gib=rng.uniform(1, 20)) for i in range(rng.choice([1, 1, 2, 3]))]
        snapshot = machine(*cards, ram=512, available=500)
        settings = ["-c", rng.choice([2048, 8192, 50000]), "-ub", rng.choice([256, 512, 1024])]
        plan = fit(name, snapshot, *settings)
        layers, experts = plan["gpu_layers"], plan["cpu_moe"]
        placements.add(plan["placement"])
        assert all(device["total"] <= device["budget"] for device in plan["devices"])
        assert sum(device["layers"] for device in plan["devices"]) == plan["layers"]

        pinned = ["-ngl", layers, "--n-cpu-moe", experts]
        assert fit(name, snapshot, *settings, *pinned)["devices"] == plan["devices"]
        fit(name, snapshot, *settings, *pinned, "-c", plan["max_ctx"])
        if layers < plan["layers"]:
            fit(name, snapshot, *settings, *pinned, "-ngl", layers + 1, status=3)
        elif experts:
            fit(name, snapshot, *settings, *pinned, "--n-cpu-moe", experts - 1, status=3)
    assert {"gpu", "partial"} <= placements


def test_the_longest_context_is_the_last_that_fits(fit):
    snapshot = machine(card(0, gib=12))
    longest = fit("llama_8b", snapshot)["max_ctx"]
    assert fit("llama_8b", snapshot, "-c", longest)["placement"] == "gpu"
    assert fit("llama_8b", snapshot, "-c", longest + 256)["placement"] == "partial"
    assert fit("llama_8b", machine(card(0)))["max_ctx"] == 131072


def test_experts_leave_the_gpu_before_layers_do(fit):
    plan = fit("qwen35_35b_a3b", machine(card(0, gib=12)))
    assert (plan["placement"], plan["gpu_layers"]) == ("partial", 41)
    assert 0 < int(flag(plan, "--n-cpu-moe")) == plan["cpu_moe"] < 40
    tight = fit("qwen35_35b_a3b", machine(card(0, gib=2)))
    assert 0 < tight["gpu_layers"] < 41 and tight["cpu_moe"] == 40
    assert fit("qwen35_35b_a3b", machine(card(0, gib=12)), "--n-cpu-moe", 0)["gpu_layers"] < 41
    assert fit("qwen35_35b_a3b", machine(card(0)), "--cpu-moe")["cpu_moe"] == 40


def test_as_few_gpus_as_will_do_and_the_fastest_first(fit):
    snapshot = machine(card(0, gib=8, bandwidth=400), card(1, gib=24), card(2, gib=24))
    one = fit("llama_8b", snapshot)
    assert (flag(one, "-dev"), one["instances"]) == ("CUDA1", 7)
    assert [device["layers"] for device in one["devices"]] == [33, 0, 0, 0]
    two = fit("qwen2_32b", snapshot, "-c", 32768)
    assert (two["placement"], flag(two, "-dev")) == ("gpu", "CUDA1,CUDA2")
    assert flag(two, "-ts") == ",".join(str(device["layers"]) for device in used(two))


def test_cards_of_one_model_share_evenly(fit):
    plan = fit("qwen2_32b", machine(*(card(i, gib=20, name="Twin") for i in range(2))))
    first, second = (device["layers"] for device in used(plan))
    assert abs(first - second) <= 3


def test_a_full_card_does_not_keep_the_others_from_use(fit):
    cards = [card(0, gib=24), card(1, gib=2, free=0.4), card(2, gib=24, bandwidth=500)]
    assert flag(fit("qwen2_32b", machine(*cards), "-c", 32768), "-dev") == "CUDA0,CUDA2"


def test_named_devices_are_kept_to(fit, devpick, models):
    snapshot = machine(card(0), card(1))
    assert flag(fit("llama_8b", snapshot, "--device", "cuda:1"), "-dev") == "CUDA1"
    assert flag(fit("llama_8b", snapshot, "--device", "cpu"), "-dev") == "none"
    arguments = [models["llama_8b"], *devpick.machine(snapshot)]
    assert (
        flag(devpick.json("fit", *arguments, env={"DEVPICK_DEVICE": "cuda:1"}), "-dev") == "CUDA1"
    )
    assert "no device matches 'hip'" in devpick.error(3, "fit", *arguments, "--device", "hip")


@pytest.mark.parametrize(
    ("devices", "name"),
    [
        ([other("hip:1", "amd")], "ROCm1"),
        ([other("metal:0", "apple", "integrated")], "MTL0"),
        (
            [
                other("vulkan:2", "amd"),
                INTEGRATED | {"apis": [{"api": "vulkan", "spec": "vulkan:1"}]},
                cpu("vulkan:0"),
            ],
            "Vulkan1",
        ),
    ],
)
def test_devices_have_llama_cpps_names(fit, devices, name):
    assert flag(fit("llama_1b", machine(*devices)), "-dev") == name


@pytest.mark.parametrize("layers", ["-1", "all", " ALL ", "999", "81", "60"])
def test_too_many_layers_are_refused_with_the_number_to_use(devpick, fit, models, layers):
    snapshot = machine(card(0, gib=24))
    most = fit("llama_70b", snapshot)["gpu_layers"]
    arguments = [models["llama_70b"], "-ngl", layers, *devpick.machine(snapshot)]
    assert f"(-ngl {most})" in devpick.error(3, "fit", *arguments, "--print", "args")
    plan = devpick.json("fit", *arguments, status=3)
    assert (plan["fits"], plan["placement"], "args" in plan) == (False, "none", False)


@pytest.mark.parametrize(
    ("snapshot", "reason"),
    [
        (machine(), "there is no usable GPU"),
        (OLD_CARD, "CUDA capability 3.7"),
        (machine(card(0, state="denied", reason="no access")), "is denied: no access"),
        (machine(other("opencl:0:0", "intel")), "no API through which llama.cpp"),
    ],
)
@pytest.mark.parametrize("name", ["llama_1b", None])
def test_without_a_usable_gpu_layers_are_refused_or_left_at_0(
    devpick, fit, models, name, snapshot, reason
):
    plan = fit(name, snapshot)
    assert (plan["placement"], plan["gpu_layers"], flag(plan, "-dev")) == ("cpu", 0, "none")
    assert reason in plan["reason"]
    assert fit(name, snapshot, "-ngl", 0)["fits"]
    arguments = [*([models[name]] if name else []), "--print", "layers", *devpick.machine(snapshot)]
    assert reason in devpick.run("fit", *arguments).stderr
    for layers in "-1", "all", "1":
        message = devpick.error(3, "fit", *arguments, "-ngl", layers)
        assert reason in message and "use -ngl 0" in message


def test_with_no_model_a_good_gpu_takes_all(devpick):
    source = devpick.machine(machine(card(0)))
    for request, answer in (
        ([], "-1"),
        (["-ngl", 999], "-1"),
        (["-ngl", 0], "0"),
        (["-ngl", 7], "7"),
    ):
        assert devpick.out("fit", *request, "--print", "layers", *source) == answer


@pytest.mark.parametrize("name", ["llama_1b", None])
def test_an_integrated_gpu_must_be_known_to_beat_its_cpu(fit, name):
    def rated(gflops):
        return INTEGRATED | {"rated": {"fp32_gflops": gflops, "memory_gb_s": 80}}

    measured = cpu(fp32_gflops=1000, memory_gb_s=80)
    assert "not known to beat" in fit(name, machine(INTEGRATED, measured))["reason"]
    assert fit(name, machine(rated(500), measured))["placement"] == "cpu"
    assert fit(name, machine(rated(8000), measured))["placement"] == "gpu"
    assert fit(name, machine(INTEGRATED), "-ngl", "all")["placement"] == "gpu"
    assert fit(name, MAC)["placement"] == "gpu"


def test_a_phones_gpu_is_used_only_on_request(fit):
    phone = machine(other("opencl:0:0", "qualcomm", "integrated"))
    phone["host"]["os"] = "android"
    assert fit("llama_1b", phone)["placement"] == "cpu"
    assert flag(fit("llama_1b", phone, "-ngl", "all"), "-dev") == "GPUOpenCL"


def test_unified_memory_is_one_pool(fit):
    assert fit("llama_70b", MAC)["instances"] == 1
    plan = fit("glm_4_5_air", MAC, status=3)  # which the two budgets added up would hold
    assert plan["model"]["bytes"] < sum(device["budget"] for device in plan["devices"])
    assert plan["devices"][-1]["shared"] == plan["devices"][0]["total"]


def test_a_carve_out_adds_to_the_pool(fit):
    memory = {"total": 8 * GIB, "unified": True, "carve_out": {"total": 96 * GIB, "free": 96 * GIB}}
    apu = other("hip:0", "amd", "integrated", memory=memory)
    plan = fit("glm_4_5_air", machine(apu, ram=32, available=28), "-ngl", "all")
    assert plan["placement"] == "gpu" and "shared" not in plan["devices"][-1]


def test_blocks_that_share_a_cache_are_not_parted_from_it_so_far_that_llama_cpp_aborts(fit):
    counts = {fit("gemma4_e4b", machine(card(0, gib=n / 20)))["gpu_layers"] for n in range(42, 58)}
    assert min(counts) < 14 and max(counts) > 20 and not counts & set(range(14, 21))
    assert len(used(fit("gemma4_e4b", machine(card(0, gib=3), card(1, gib=3))))) == 1


@pytest.mark.parametrize(
    ("snapshot", "arguments", "first"),
    [
        (machine(ram=16, available=14), ["-c", 65536], "an 8-bit cache"),
        (
            machine(ram=16, available=14),
            ["-c", 32768, "-fa", "off", "-ub", 2048],
            "flash attention",
        ),
        (machine(ram=16, available=14), ["-c", 131072], "a shorter context"),
        (
            machine(ram=16, available=14),
            ["-ub", 8192, "-c", 60000, "-ctk", "q8_0", "-ctv", "q8_0"],
            "a smaller batch",
        ),
        (machine(ram=4, available=3), [], "a file of up to"),
    ],
)
def test_every_change_that_is_advised_would_fit(fit, snapshot, arguments, first):
    plan = fit("llama_8b", snapshot, *arguments, status=3)
    assert plan["changes"][0]["text"].startswith(first)
    for change in plan["changes"][:-1]:
        assert fit("llama_8b", snapshot, *arguments, *change["args"])["fits"]


def test_a_partial_plan_says_what_would_put_it_all_on_the_gpu(fit):
    snapshot = machine(card(0, gib=10))
    plan = fit("llama_8b", snapshot, "-c", 40000)
    assert plan["placement"] == "partial" and len(plan["changes"]) > 1
    for change in plan["changes"][:-1]:
        assert fit("llama_8b", snapshot, "-c", 40000, *change["args"])["placement"] == "gpu"


def test_speed_follows_the_bandwidth_of_what_holds_the_active_weights(fit):
    def speed(name, gib, bandwidth=1000):
        snapshot = machine(card(0, gib=gib, bandwidth=bandwidth), cpu(memory_gb_s=50))
        return fit(name, snapshot)["tokens_per_second"]

    assert 120 < speed("llama_8b", 24) < 1000e9 / (4 * GIB)
    assert 1.5 < speed("llama_8b", 24) / speed("llama_8b", 24, 500) < 2
    assert speed("llama_8b", 4) < speed("llama_8b", 24) / 4
    assert speed("qwen35_35b_a3b", 80) > 3 * speed("qwen2_32b", 80)
    unknown = fit("llama_8b", machine(card(0, gib=4)))
    assert "tokens_per_second" not in unknown and unknown["unmeasured"] == ["cpu"]
    assert "tokens_per_second" not in fit("modern_bert_large", machine(card(0)))


def test_a_disturbed_measurement_serves_until_there_is_a_better_one(fit):
    plan = fit("llama_1b", machine(cpu(memory_gb_s=50, disturbed=True)))
    assert (
        plan["tokens_per_second"]
        == fit("llama_1b", machine(cpu(memory_gb_s=50)))["tokens_per_second"]
    )
    assert plan["unmeasured"] == ["cpu"] and "was busy" in plan["warnings"][0]


def test_this_machine_is_measured_on_the_spot(devpick, models):
    plan = devpick.json("fit", models["qwen3_600m"], "-c", 256)
    assert plan["tokens_per_second"] > plan["tokens_per_second_full"] > 0


def test_several_models_are_ranked(devpick, models):
    names = ["llama_1b", "llama4_scout", "llama_70b", "llama_8b", "qwen2_32b", "qwen35_35b_a3b"]
    snapshot = machine(card(0, gib=12), cpu(memory_gb_s=50), ram=48, available=44)
    arguments = [*(models[name] for name in names), *devpick.machine(snapshot)]
    order = ["llama_8b", "llama_1b", "qwen35_35b_a3b", "qwen2_32b", "llama_70b", "llama4_scout"]
    plans = devpick.json("fit", *arguments)["models"]
    assert [plan["model"]["source"] for plan in plans] == [str(models[name]) for name in order]
    assert [plan["placement"] for plan in plans] == ["gpu"] * 2 + ["partial"] * 3 + ["none"]
    command = devpick.out("fit", *arguments, "--print", "command")
    assert command.startswith(f"llama-server -m {models['llama_8b']} -c 8192 -ngl 33")


def test_an_unreadable_model_among_several_fails_but_spares_the_table(devpick, models):
    arguments = [models["llama_8b"], "missing.gguf", *devpick.machine(machine(card(0)))]
    result = devpick.run("fit", *arguments, "--json", status=1)
    assert len(json.loads(result.stdout)["models"]) == 1 and "missing.gguf" in result.stderr
    devpick.error(1, "fit", *arguments, "--print", "args")


@pytest.mark.parametrize(
    ("name", "size"),
    [("llama_8b", "8B"), ("llama_70b", " 70 b"), ("qwen3_600m", "600M"), ("qwen2_32b", "32.5B")],
)
def test_a_rough_range_holds_the_real_figure(fit, name, size):
    snapshot = machine(card(0))
    rough = fit(None, snapshot, "--params", size, "--quant", "q4_k_s")
    total = sum(device["total"] for device in fit(name, snapshot)["devices"])
    assert rough["rough"] and "args" not in rough
    assert rough["low"]["total"] <= total <= rough["high"]["total"] < 2 * total + 200 * MIB


def test_a_rough_range_is_labelled_and_can_fail(devpick):
    source = devpick.machine(machine(card(0, gib=24)))
    assert "rough figures" in devpick.out("fit", "--params", "70B", *source)
    assert "does not fit" in devpick.run("fit", "--params", "405B", *source, status=3).stderr
    refused = devpick.run("fit", "--params", "70B", "-ngl", "all", *source, status=3)
    assert "leave out -ngl" in refused.stderr


def test_requested_layers_at_which_llama_cpp_aborts_are_refused(fit):
    plan = fit("gemma4_e4b", machine(card(0)), "-ngl", 15, status=3)
    assert "aborts" in plan["reason"] and len(plan["changes"]) == 1
    assert fit("gemma4_e4b", machine(card(0)), *plan["changes"][0]["args"])["fits"]
    assert fit("gemma4_e4b", machine(card(0)), "-ngl", 13)["fits"]


def test_a_card_too_small_for_the_output_still_takes_layers(fit):
    snapshot = machine(card(0, gib=3), card(1, gib=1.3, bandwidth=100))
    plan = fit("gemma3_4b", snapshot)
    assert flag(plan, "-dev") == "CUDA1,CUDA0"
    assert plan["gpu_layers"] > fit("gemma3_4b", snapshot, "--device", "cuda:0")["gpu_layers"]


@pytest.mark.parametrize("name", ["qwen2_32b", None])
def test_a_card_that_another_job_has_leased_is_left_alone(fit, name):
    leased = card(0, leases=[{"pid": 4}])
    snapshot = machine(leased, card(1, gib=16), card(2, gib=16))
    assert flag(fit(name, snapshot), "-dev") == "CUDA1,CUDA2"
    assert flag(fit(name, snapshot, "--device", "cuda:0"), "-dev") == "CUDA0"
    assert flag(fit(name, machine(leased)), "-dev") == "CUDA0"


def test_a_card_in_exclusive_mode_holds_one_instance(fit):
    cards = [card(i, compute_mode="exclusive_process") for i in range(2)]
    assert fit("llama_8b", machine(*cards))["instances"] == 2


def test_the_servers_checkpoints_stay_within_the_hosts_budget(fit):
    snapshot = machine(card(0), ram=8, available=2)
    plan = fit("qwen35_35b_a3b", snapshot, "-np", 4)
    assert plan["server_args"][::2] == ["--ctx-checkpoints", "--cache-ram"]
    checkpoints, prompts = map(int, plan["server_args"][1::2])
    host = plan["devices"][-1]
    state = 4 * 30 * 2 * MIB  # 30 recurrent blocks
    assert checkpoints and checkpoints * state + prompts * MIB <= host["budget"] - host["total"]
    assert "--ctx-checkpoints" not in fit("llama_8b", snapshot)["server_args"]


def test_an_advised_cache_has_one_type_for_keys_and_values(fit):
    plan = fit("llama_8b", machine(card(0, gib=12)), "-ctk", "q4_0", "-c", 80000)
    assert plan["changes"][0]["args"] == ["-ctk", "q4_0", "-ctv", "q4_0"]


@pytest.mark.parametrize("arguments", [[], ["-ngl", "all"]])
def test_a_tiny_card_does_not_shut_out_a_big_one_under_another_api(fit, arguments):
    snapshot = machine(card(0, gib=2), other("vulkan:0", "amd", gib=24))
    plan = fit("qwen2_32b", snapshot, "-c", 1024, *arguments)
    assert (plan["placement"], flag(plan, "-dev")) == ("gpu", "Vulkan0")
    assert "another API than vulkan:0" in plan["devices"][1]["reason"]
    assert flag(fit("qwen3_600m", snapshot, "-c", 1024, *arguments), "-dev") == "CUDA0"


def test_of_partial_plans_the_faster_wins_or_else_the_fuller(fit):
    def chosen(**more):
        devices = card(0, gib=12), other("vulkan:0", "amd", gib=16, **more), cpu(memory_gb_s=50)
        return flag(fit("qwen2_32b", machine(*devices)), "-dev")

    assert chosen() == "Vulkan0"
    assert chosen(rated={"memory_gb_s": 900}) == "Vulkan0"
    assert chosen(rated={"memory_gb_s": 60}) == "CUDA0"
    snapshot = machine(card(0, gib=2), other("vulkan:0", "amd", gib=16))
    most = fit("qwen2_32b", snapshot)["gpu_layers"]
    refused = fit("qwen2_32b", snapshot, "-ngl", "all", status=3)
    assert refused["changes"][0]["args"] == ["-ngl", str(most)]


def test_a_tiny_card_does_not_shut_out_an_integrated_gpu_that_beats_the_cpu(fit):
    strong = INTEGRATED | {"rated": {"fp32_gflops": 15000, "memory_gb_s": 250}}
    processor = cpu(fp32_gflops=1000, memory_gb_s=80)
    assert flag(fit("llama_8b", machine(card(0, gib=2), strong, processor)), "-dev") == "Vulkan0"
    unknown = machine(card(0, gib=2), INTEGRATED, processor)
    assert flag(fit("llama_8b", unknown), "-dev") == "CUDA0"
    fit("llama_8b", unknown, "-ngl", "all", status=3)
    assert "provisional" not in fit("llama_8b", machine(card(0), INTEGRATED))


@pytest.mark.parametrize("name", ["llama_1b", None])
@pytest.mark.parametrize(("gflops", "placement"), [(31000, "gpu"), (1500, "cpu")])
def test_an_unmeasured_cpu_is_guessed_at_generously(fit, name, gflops, placement):
    snapshot = machine(INTEGRATED | {"rated": {"fp32_gflops": gflops}})
    snapshot["host"] |= {"arch": "aarch64", "cpu": {"threads": 20}}
    plan = fit(name, snapshot)
    assert (plan["placement"], plan["provisional"]) == (placement, True)
    assert "cpu" in plan["unmeasured"]


@pytest.mark.parametrize("name", ["llama_1b", None])
def test_print_measures_only_what_decides_the_placement(devpick, models, name):
    def is_cpu_measured_for(board):
        devpick.use_nvidia(nvidia.machine(nvidia.gpu(board)))
        devpick.run("fit", *([models[name]] if name else []), "-c", 256, "--print", "layers")
        return "measured" in by_spec(devpick.json("list"), "cpu")["apis"][0]

    assert not is_cpu_measured_for("rtx4090")
    assert is_cpu_measured_for("gb10")


@pytest.mark.parametrize(
    "types",
    [
        "q8_0 q4_0",
        "q8_0 f16",
        "f16 bf16",
        *(f"{t} {t}" for t in ("q4_1", "q5_0", "q5_1", "iq4_nl")),
    ],
)
def test_a_cache_that_cuda_cannot_attend_to_gets_no_speed(fit, types):
    keys, values = types.split()
    arguments = ["-ctk", keys, "-ctv", values]
    rated = {"rated": {"memory_gb_s": 900}}
    for gpu in card(0), other("hip:0", "amd", **rated):
        plan = fit("llama_8b", machine(gpu), *arguments)
        assert (plan["placement"], plan["gpu_layers"]) == ("partial", 33)
        assert "tokens_per_second" not in plan and "runs on the CPU" in plan["warnings"][0]
        cured = fit("llama_8b", machine(gpu), *arguments, *plan["changes"][0]["args"])
        assert cured["placement"] == "gpu" and cured["tokens_per_second"] > 0
    vulkan = fit("llama_8b", machine(other("vulkan:0", "amd", **rated)), *arguments)
    assert vulkan["placement"] == "gpu" and vulkan["tokens_per_second"] > 0


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("llama_8b", "-ctk q4_0 -ctv q4_0"),
        ("llama_8b", "-ctk bf16 -ctv bf16"),
        ("llama_8b", "-ctk f32"),
        ("llama_8b", "-ctk q5_1 -fa off"),
        ("mamba2_7b", "-ctk q5_1"),
    ],
)
def test_other_caches_keep_their_speed(fit, name, arguments):
    plan = fit(name, machine(card(0)), *arguments.split())
    assert plan["placement"] == "gpu" and plan["tokens_per_second"] > 0 and not plan["warnings"]


def test_with_no_model_full_and_busy_cards_are_skipped(fit):
    full, busy = card(0, free=0.01), card(1, utilization=95)
    assert flag(fit(None, machine(full, busy, card(2), card(3))), "-dev") == "CUDA2,CUDA3"
    assert flag(fit(None, machine(full, busy)), "-dev") == "CUDA1"
    assert (
        flag(fit(None, machine(busy, card(2)), "--device", "cuda:1,cuda:2"), "-dev")
        == "CUDA1,CUDA2"
    )
    plan = fit(None, machine(full))
    assert plan["gpu_layers"] == 0 and "that its driver takes" in plan["reason"]
    fit(None, machine(full), "-ngl", "all", status=3)


@pytest.mark.parametrize("name", ["llama_1b", None])
def test_a_plan_says_so_if_every_card_is_leased(fit, name):
    leased = [card(i, leases=[{"pid": 4}]) for i in range(2)]
    assert "leased by another job" in fit(name, machine(*leased))["warnings"][0]
    assert "leased" in fit(name, machine(*leased, card(2, free=0.01)))["warnings"][0]
    assert not fit(name, machine(*leased, card(2)))["warnings"]


def test_a_graph_on_which_llama_cpp_aborts_is_neither_planned_nor_advised(devpick, fit, models):
    snapshot = machine(card(0, gib=16))
    cache = ["-ctk", "q8_0", "-ctv", "q8_0"]
    message = devpick.error(2, "fit", models["phi_4"], *cache, "-np", 2, *devpick.machine(snapshot))
    assert "aborts" in message and "use -np 1, or -ctk f16" in message
    assert fit("phi_4", snapshot, *cache)["fits"]
    assert fit("phi_4", snapshot, "-ctk", "q8_0", "-np", 2)["fits"]

    def advice(sequences):
        return str(fit("phi_4", snapshot, "-c", 40000, "-np", sequences)["changes"])

    assert "q8_0" in advice(1) and "q8_0" not in advice(2)
