"""Whether two processes train what one trains. A script, since starting them is slow.

They get the environment that `accelerate launch` gives, and talk over 127.0.0.1 only.
"""

import os
import socket
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from checkpoints import tiny
from oddroad.builder.scrod.training import train_outpainter
from oddroad.builder.scrod.training.manifest import ADAPTER
from outpainting_inputs import write_bdd100k, write_captioner
from safetensors.torch import load_file
from torch.distributed import TCPStore

HOST = "127.0.0.1"


def train(folder, name, steps):
    models = {"model": str(folder / "model"), "captioner": str(folder / "blip")}
    sizes = {"steps": steps, "batch_size": 3, "samples": 1}  # the shares are unequal
    return train_outpainter(folder / name, bdd100k=folder, precision="fp32", **models, **sizes)


def train_in_two(folder, steps):
    listener = socket.create_server((HOST, 0))
    port = listener.getsockname()[1]
    store = TCPStore(HOST, port, is_master=True, master_listen_fd=listener.detach())
    shared = {
        **os.environ,
        **{"MASTER_ADDR": HOST, "MASTER_PORT": str(store.port), "GLOO_SOCKET_IFNAME": "lo"},
        **{"WORLD_SIZE": "2", "LOCAL_WORLD_SIZE": "2", "ACCELERATE_USE_CPU": "true"},
        "TORCHELASTIC_USE_AGENT_STORE": "True",
    }
    command = [sys.executable, __file__, folder, str(steps)]
    ranks = [subprocess.Popen(command, env={**shared, "RANK": it, "LOCAL_RANK": it}) for it in "01"]
    try:
        assert [it.wait(600) for it in ranks] == [0, 0]
    finally:
        for each in ranks:
            each.kill()


if __name__ == "__main__" and sys.argv[1:]:
    print(train(Path(sys.argv[1]), "two", int(sys.argv[2])))
elif __name__ == "__main__":
    with TemporaryDirectory() as name:
        folder = write_bdd100k(Path(name))
        tiny().save_pretrained(folder / "model")
        write_captioner(folder / "blip")
        for steps in (3, 6):  # the second resumes the first
            train_in_two(folder, steps)
        print(train(folder, "one", 6))
        one, two = (load_file(folder / it / ADAPTER) for it in ("one", "two"))
        learnt = max(it.abs().max() for key, it in one.items() if "lora_B" in key)
        apart = max((one[key] - two[key]).abs().max() for key in one)
        print(f"The weights moved by up to {learnt:.1e}, and differ by up to {apart:.1e}.")
        assert apart < learnt / 20
