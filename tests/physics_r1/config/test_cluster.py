import pytest

from data_gen.errors import InputError
from physics_r1.config import load_recipe
from physics_r1.config.cluster import Cluster, load_cluster
from physics_r1.launch.checks.cluster import with_cluster_checks
from physics_r1.launch.layout import array_layout, cluster_layout


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "c.yaml").write_text(text if "gpus_per_node" in text else f"gpus_per_node: 8\n{text}")
        return load_cluster(str(tmp_path / "c.yaml"))

    return read


@pytest.mark.parametrize(
    ("time", "seconds"),
    [("24:00:00", 86400), ("1:30:00", 5400), ("08:00:00", 28800), ("90", 5400), ("2-00", 172800), ("1-2:30", 95400)],
)
def test_a_time_means_what_it_means_to_slurm_though_yaml_would_make_a_number_of_it(read, time, seconds):
    cluster = read(f"time: {time}")
    assert (cluster.time, cluster.seconds) == (time, seconds)


def test_names_stay_as_typed(read):
    cluster = read("Account: 0123\npartition: no\nmemory: 512 GB\noffline: yes\nsetup:\nsbatch: --qos=high")
    assert (cluster.account, cluster.partition, cluster.memory) == ("0123", "no", "512G")
    assert (cluster.offline, cluster.setup, cluster.sbatch) == (True, [], ["--qos=high"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time: 12:00", "Write 12:00:00 for hours"),
        ("time: 2h", "hours:minutes:seconds"),
        ("time: 0", "above zero"),
        ("memory: 512", "with its unit"),
        ("partiton: a", "Did you mean 'partition'"),
        ("gpus: 4", "Did you mean 'gpus_per_node'"),
        ("qos: high", r"sbatch: \[--qos="),
        ("gpus_per_node:", "'gpus_per_node' is missing"),
        ("nodes: 0", "'nodes' cannot be '0'"),
        ("nodes: 1\nNodes: 2", "given twice"),
        ("sampling_nodes: 1", "Set it to 2 or more"),
        ('account: "a\\n#SBATCH --hold"', "cannot hold a line break"),
        ("sbatch: [--nodes=4]", "use the key 'nodes'"),
        ("gpu_type: gpu:h100:8", "write only the type"),
        ("gpus_per_node: 0\ngpu_type: h100", "needs GPUs"),
        ("image: a.sif", "Did you mean 'container'"),
        ("container_mounts: /data", "name the image"),
        ("container: a.sif\ncontainer_runtime: docker", "'container_runtime' cannot be"),
        ("local_disk: /a $(touch made)", "without spaces"),
        ("array_limit: 0", "'array_limit' cannot be"),
        ("sbatch: [-q high]", "as --name=value"),
        ("setup:\n  - echo a: b", "Put quotes around"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_its_mend(read, text, message):
    with pytest.raises(InputError, match=rf"c\.yaml.*{message}"):
        read(text)


def test_an_image_is_found_beside_the_cluster_file_and_names_its_runtime(read, tmp_path):
    (tmp_path / "mine.sif").touch()
    assert (read("container: mine.sif").container, read("container: mine.sif").runtime) == (
        str(tmp_path / "mine.sif"),
        "apptainer",
    )
    assert [read(f"container: {image}").runtime for image in ("a.sqsh", "example.org#lab/a:1")] == ["pyxis"] * 2
    assert read("container: docker://lab/a\ncontainer_runtime: Apptainer").runtime == "apptainer"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("memory: 700G", []),
        ("memory: 0\ncpus_per_node: 32", []),
        ("sbatch: --mem-per-gpu=80G", []),
        ("", ["asks for no memory"]),
        ("memory: 700G\ntime: 24", ["is 24 minutes to Slurm. For hours, write 24:00:00"]),
        ("memory: 700G\ncpus_per_node: 16", ["Set cpus_per_node to 32"]),
        ("memory: 700G\ncontainer: absent.sif", ["There is no image absent.sif"]),
    ],
)
def test_what_was_hardly_meant_is_pointed_out(read, text, said):
    findings = list(with_cluster_checks([], read(text), [load_recipe("qwen3-vl-8b")]))
    assert all(words in finding.text for words, finding in zip(said, findings, strict=True))


def test_a_key_written_into_the_set_up_is_refused_and_not_repeated(read):
    with pytest.raises(InputError, match="WANDB_API_KEY would be copied") as refusal:
        read("setup: export WANDB_API_KEY='abc123'")
    assert "abc123" not in str(refusal.value)
    with pytest.raises(InputError, match="Put quotes around") as refusal:
        read("setup: {export WANDB_API_KEY: abc123}")
    assert "abc123" not in str(refusal.value)
    harmless = 'export HF_TOKEN="$(cat ~/token)" TOKENIZERS_PARALLELISM=false'
    assert read(f"setup: {harmless}").setup == [harmless]


@pytest.mark.parametrize(
    ("overrides", "keys", "message"),
    [
        (["sampler.kind=server"], {}, "nothing would run one"),
        ([], {"nodes": 2, "sampling_nodes": 1}, "would stand idle"),
        (["sampler.kind=server", "sampler.tensor_parallel=3"], {"nodes": 2, "sampling_nodes": 1}, "must divide"),
        ([], {"cpus_per_node": 4}, "cpus_per_node is 4"),
    ],
)
def test_a_recipe_and_a_cluster_that_contradict_each_other_are_refused(overrides, keys, message):
    with pytest.raises(InputError, match=message):
        cluster_layout(load_recipe("qwen3-vl-8b", overrides), Cluster(gpus_per_node=8, **keys))


def test_the_runs_of_an_array_need_one_shape():
    runs = [load_recipe("qwen3-vl-8b-2x8-servers", [f"sampler.tensor_parallel={size}"]) for size in (1, 2)]
    with pytest.raises(InputError, match="one by one"):
        array_layout(runs, load_cluster("2x8-servers"))
