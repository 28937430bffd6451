"""A real, tiny language model behind llama.cpp's Messages API. It is far too small to mend anything."""

import json
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import gguf
import httpx
import numpy as np
from huggingface_hub import hf_hub_download

from tillproof.machine.programs import Program, need

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SERVER = Program("llama.cpp", "llama-server", None, "llama.cpp=*=cpu*")


def _read(name):
    return json.loads(Path(hf_hub_download(MODEL, name)).read_text())


def _tensors():
    """They are in bfloat16, which is the upper half of a float32."""
    content = Path(hf_hub_download(MODEL, "model.safetensors")).read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    for name, about in json.loads(content[8:start]).items():
        if name != "__metadata__":
            first, last = (start + offset for offset in about["data_offsets"])
            halves = np.frombuffer(content[first:last], np.uint16)
            yield name, (halves.astype(np.uint32) << 16).view(np.float32).reshape(about["shape"])


def convert(file):
    config, words = _read("config.json"), _read("tokenizer.json")
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])

    vocabulary, special = words["model"]["vocab"], {token["content"] for token in words["added_tokens"]}
    tokens = sorted(vocabulary, key=vocabulary.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if one in special else gguf.TokenType.NORMAL for one in tokens])
    writer.add_token_merges(words["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_chat_template(_read("tokenizer_config.json")["chat_template"])

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, weights in _tensors():
        # llama.cpp keeps the two halves of each head's rotation side by side.
        count = heads.get(name.split(".")[-2])
        arranged = weights.reshape(count, 2, -1, weights.shape[1]).swapaxes(1, 2) if count else weights
        writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), arranged.reshape(weights.shape))
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def serving(folder):
    """Gives its base URL."""
    convert(file := folder / "model.gguf")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [need(SERVER), "-m", file, "--port", str(port), "-c", "8192", "-np", "1", "-t", "1", "--seed", "1"]
    url = f"http://127.0.0.1:{port}"
    with (folder / "log").open("w") as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            while not _is_ready(url):
                assert server.poll() is None, (folder / "log").read_text()
                time.sleep(0.2)
            yield url
        finally:
            server.kill()


def _is_ready(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/health", trust_env=False).is_success
    return False
