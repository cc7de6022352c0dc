from tinyreasoner import CharTokenizer, TinyReasonerModel
from tinyreasoner.lookalikes import to_ascii, unreadable
from tinyreasoner.model import back, reading
from tinyreasoner.model.copy_head import MAX_MATCH, match_lengths
from tinyreasoner.run.optimizers import orthogonalize
from tinyreasoner.tokenizer import REPLY, UNK

import pytest
import torch


def test_tokenizer_round_trips_and_keeps_text_as_text(tokenizer):
    text = "[BOS]a ~\n[REPLY][DEFINE]x[CAPABILITY_STOP][EOS]"
    assert tokenizer.decode(tokenizer.encode(text)) == text and len(tokenizer.encode(text)) == 10
    assert len(tokenizer.encode_text("[EOS]")) == 5
    assert tokenizer.encode_text("a日") == [tokenizer.stoi["a"], UNK]


@pytest.mark.parametrize(
    ("text", "plain"),
    [
        ("x² − 3×y¹⁰ ÷ 2⁻¹", "x^2 - 3*y^10 / 2^-1"),
        ("2ⁿ⁺¹ + 2ᵏ", "2^(n+1) + 2^k"),
        ("√16 πr²", "sqrt(16) pi*r^2"),
        ("8 ➗ 2 ➖ 1 ➕ 3 ✖️ 2😀", "8 / 2 - 1 + 3 * 2"),
        ("√2,500 + √ .25 + ³√8", "sqrt(2500) + sqrt(.25) + cbrt(8)"),
        ("20°C, 90° and x→∞", "20 degrees C, 90 degrees and x->infinity"),
        ("1½ and 6÷¾", "(1+1/2) and 6/(3/4)"),
        ("“café” ‘cafe\u0301’", "\"cafe\" 'cafe'"),
        ("１２\u00a0€", "12 $"),
        ("x₂ ≠ 3 ② ㎡", "x₂ ≠ 3 ② ㎡"),
    ],
)
def test_lookalikes_keep_their_meaning(text, plain):
    assert to_ascii(text) == plain


def test_an_unknown_sign_or_digit_is_refused_but_a_letter_in_a_name_is_not():
    for text in (
        "3 ‰",
        "x ≠ 2",
        "٣ + 1",
        "三 + 1",
        "2θ",
        "🔟 + 1",
        "3 🍎 4",
        "9 ✳️ 3",
        "4❗",
        "🍌 + 1 = 5",
        "sin 30°",
        "⁴√16",
        "x₂",
    ):
        assert "unknown character" in unreadable(text)
    assert not any(map(unreadable, ["Søren has 3", "2 × 3 🙂", "❓ 1 + 1 👍🏽", "¿4 ➕ 4?"]))


def test_models_are_under_a_million_parameters(shipped):
    for model in (TinyReasonerModel(CharTokenizer().vocab_size), shipped.model):
        assert sum(parameter.numel() for parameter in model.parameters()) < 1_000_000


def test_pieces_agree_with_the_whole(model):
    ids = torch.randint(20, 24, (3, 30), generator=torch.Generator().manual_seed(0))
    ids[:, 7] = REPLY  # a two-way model must have its question in one piece
    hidden, pieces = None, []
    for piece in ids.split([7, 1, 1, 21] if model.back else [1, 7, 1, 21], dim=1):
        logits, hidden = model(piece, hidden)
        pieces.append(logits)
    torch.testing.assert_close(torch.cat(pieces, dim=1), model(ids)[0])
    assert len(hidden) == (4 if model.copy_head else 2)


def test_left_padding_changes_nothing(model):
    ids = torch.tensor([[0, 0, 0, 20, 21], [22, 23, 24, 25, 26]])
    states, last = reading.read_left_padded(model, ids)
    x = reading.embed(model, ids, all_question=True)
    torch.testing.assert_close((states, last), reading.read_stepwise(model, x, active=ids.T != 0))
    torch.testing.assert_close(
        states[:1, 3:], reading.read(model, torch.tensor([[20, 21, REPLY]]))[:, :2]
    )


def test_only_a_question_is_read_backwards(tokenizer):
    model = TinyReasonerModel(tokenizer.vocab_size, hidden_size=8, two_way=True)

    def sees_ahead(start):
        ids = torch.tensor([tokenizer.encode(start + end) for end in ("cd", "ce")])
        return not torch.equal(*reading.read(model, ids)[:, :-1])

    assert not sees_ahead("[BOS]plain text: ab") and not sees_ahead("[BOS]q[REPLY]ab")
    ids = torch.tensor([tokenizer.encode_prompt(f"5 {fruit}") for fruit in ("figs", "nuts")])
    assert not torch.equal(*reading.read(model, ids)[:, 1])  # at the 5


def test_stems_and_echoes_by_hand(tokenizer):
    text = "Pears, 5 figs or a fig for each of the pear"
    stem, start = back.stems(torch.tensor([tokenizer.encode(text)]))
    assert stem[0, 0] == stem[0, 4] == stem[0, -1] != stem[0, 9] != stem[0, 19] and not stem[0, 7]
    echo = back.echoes(stem, start, torch.tensor([[len(text) - 1]]))[0].tolist()
    assert echo == [1] * 5 + [0] * (len(text) - 9) + [back.DISTANCES + 1] * 4


def test_match_lengths_by_hand():
    ids = torch.tensor([[7, 8, 9, 5, 8, 7, 8]])
    assert match_lengths(ids, torch.tensor([[6]])).tolist() == [[[0, 0, 2, 0, 0, 1, 0]]]
    assert match_lengths(torch.full((1, 30), 7), torch.tensor([[29]])).max() == MAX_MATCH


def test_predicting_in_blocks_gives_the_gradient_of_forward(model, monkeypatch):
    ids = torch.randint(20, 24, (5, 30), generator=torch.Generator().manual_seed(0))

    ids[range(5), [3, 9, 20, 9, 1]] = REPLY

    def gradient(log_probs):
        return torch.autograd.grad(log_probs[..., 21].sum(), list(model.parameters()))

    whole = gradient(model(ids)[0][ids > 20])
    for cells in (10**6, 1000):
        monkeypatch.setitem(reading.MAX_TABLE_CELLS, "cpu", cells)
        found = gradient(reading.predict(model, ids, reading.read(model, ids), ids > 20))
        torch.testing.assert_close(found, whole, atol=1e-4, rtol=1e-4)


def test_orthogonalize_evens_out_singular_values():
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalize(torch.randn(40, 8) * torch.logspace(0, 1.5, 8)))
    assert values.min() > 0.6 and values.max() < 1.3
