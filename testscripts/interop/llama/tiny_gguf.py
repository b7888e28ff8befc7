"""Write a llama model that always answers "Hello from llama.": tiny_gguf.py OUT.gguf [tools]

Its one layer is all zeros, so each token's score depends only on the token before it, and by
margins that no rounding can upset. A real llama-server serves it, in the real wire formats.
With "tools" it starts a tool call instead, unless a presence penalty of 30 holds that back.
"""

import sys
from itertools import pairwise

import gguf
import numpy as np

WIDTH = 32
END, CALL, NEWLINE, SPACE = "<|im_end|>", "<tool_call>", "<0x0A>", "\u2581"
# No text is ever split into these, so a penalty on the prompt's tokens spares them.
ANSWER = ["Hello", f"{SPACE}from", f"{SPACE}llama."]


def vocabulary() -> dict[str, gguf.TokenType]:
    """A byte of text is one token."""
    kind = gguf.TokenType
    vocab = {"<unk>": kind.UNKNOWN}
    vocab |= dict.fromkeys(["<s>", "</s>", "<|im_start|>", END], kind.CONTROL)
    vocab[CALL] = kind.USER_DEFINED
    vocab |= {f"<0x{i:02X}>": kind.BYTE for i in range(256)}
    return vocab | dict.fromkeys([SPACE, *ANSWER], kind.NORMAL)


def weights(tokens: list[str], tools: bool) -> tuple[np.ndarray, np.ndarray]:
    """Each token with a set successor has a dimension of its own; the others end the turn."""
    state = np.zeros(len(tokens), int)
    scores = np.zeros((len(tokens), WIDTH), "f4")
    scores[tokens.index(END), :] = 40
    for byte in b"\t\n\r ,":  # a call's grammar would let these go on for ever
        scores[tokens.index(f"<0x{byte:02X}>"), :] = -100
    scores[tokens.index(SPACE), :] = -100
    for dimension, (before, after) in enumerate(pairwise([CALL, NEWLINE, *ANSWER]), start=1):
        state[tokens.index(before)] = dimension
        scores[tokens.index(after), dimension] = 100
    if tools:  # the server's grammar writes the rest of the call
        scores[tokens.index(CALL), state[tokens.index(NEWLINE)]] = 115
    # Normalising a one-hot vector multiplies it by the root of its width.
    return np.eye(WIDTH, dtype="f4")[state], scores / np.float32(WIDTH**0.5)


def main(path: str, tools: bool) -> None:
    vocab = vocabulary()
    tokens = list(vocab)

    out = gguf.GGUFWriter(path, "llama")
    out.add_name("tiny")
    out.add_context_length(32768)
    out.add_embedding_length(WIDTH)
    out.add_block_count(1)
    out.add_feed_forward_length(WIDTH)
    out.add_head_count(1)
    out.add_head_count_kv(1)
    out.add_layer_norm_rms_eps(1e-9)
    out.add_rope_dimension_count(WIDTH)
    out.add_file_type(0)
    out.add_tokenizer_model("llama")
    out.add_token_list(tokens)
    out.add_token_types(list(vocab.values()))
    out.add_token_scores([0.0] * len(tokens))
    out.add_unk_token_id(tokens.index("<unk>"))
    out.add_bos_token_id(tokens.index("<s>"))
    out.add_eos_token_id(tokens.index(END))
    out.add_add_space_prefix(False)

    embedding, output = weights(tokens, tools)
    out.add_tensor("token_embd.weight", embedding)
    out.add_tensor("output.weight", output)
    for name in ("output_norm", "blk.0.attn_norm", "blk.0.ffn_norm"):
        out.add_tensor(f"{name}.weight", np.ones(WIDTH, "f4"))
    for name in ("attn_q", "attn_k", "attn_v", "attn_output", "ffn_gate", "ffn_up", "ffn_down"):
        out.add_tensor(f"blk.0.{name}.weight", np.zeros((WIDTH, WIDTH), "f4"))
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] == ["tools"])
