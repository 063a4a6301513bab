import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightbench.adapters.vlm.reading import named_option


@pytest.mark.parametrize(
    "text",
    [
        "B",
        " b.\n",
        "(B)",
        "**B**",
        "'B'",
        "B (top right)",
        "B: top right",
        "Panel B.",
        "Answer: B",
        "**Answer:**\n\nB",
        "The answer is B.",
        "I think the answer is B",
        "I think it's B.",
        "B. The others, A, C and D, are red.",
        "B) It is larger.",
        "B, as the others are red",
        "A shape differs in colour.\n\nB",
        "The odd one out is panel B, because A, C and D are red.",
        "Panel B is the odd one out.",
        "Region B (blue) looks slightly brighter than region A.",
        "A: red\nB: green\nC: red\nD: red\nFinal answer: $\\boxed{B}$",
        "<think>Answer: A. No, wait.</think>\nB",
        "Based on the image, the answer is B.",
        "B - it is the only large one",
        "B — it is the only large one",
        "[THINK]The answer is A. Wait.[/THINK]B",
        "◁think▷Answer: C◁/think▷ B",
        '{"answer": "B"}',
        '```json\n{\n  "answer": "B"\n}\n```',
        '{"reason": "A, C and D are red", "answer": "b"}',
        "<answer>B</answer>",
        "C. No, the answer is B.",
        "The answer is A. Wait, A is red too. Actually, it's B.",
        "A is red, C is red and D is red, so the answer is B.",
        "The answer is B, not C.",
        "The answer is B and A is a distractor.",
        "I would choose panel B since it is larger.",
        "B is the correct answer.",
        "Looking at the four panels, the odd one out appears to be B.",
        "Panel B differs from the rest in size.",
        "Panel A is not the odd one out. Panel B is the odd one out.",
        "Is the answer A? No. The answer is B.",
        "The background of region A is brighter, so region B looks brighter.",
        "A is physically brighter, but B looks brighter. Answer: B",
        "The brighter region is B.",
        "- A: small\n- B: large\n- C: small\n- D: small\n\nB",
        "B\n\nA: small\nB: large\nC: small",
        "The top right panel is the odd one out.",
        "Top right",
        "One might guess the answer is A, but it is B.",
        "Answer: B, but it is A that is darker.",
        "The red 2 is in the top-right quadrant (B).",
        "The largest circle is in quadrant B.",
        "The red 2 is located in the upper right quadrant.",
        "The answer is B (top right), which has three shapes.",
        "B) is the odd one out",
        "The odd one out is **B**.\n\n* **A** has two shapes.\n* **C** has two shapes.",
        "Panel B is the odd one out; I can't be sure, though.",
        "The correct option is B.",
        "The quadrant is B.",
        "B is correct.",
        "The answer is b.",
        "The panel that does not follow the rule is B.",
        "The one that is different is B.",
        "I can't be certain but the answer is B.",
        "At first glance the answer is A, but on closer inspection B is the odd one out.",
        "One might think the answer is A. However, the odd one out is B.",
    ],
)
def test_an_answer_is_read(text):
    assert named_option(text, "ABCD") == "B"


@pytest.mark.parametrize(
    "text",
    [
        "",
        "E",
        "2",
        "AB",
        "A or B",
        "A, B, C or D",
        "B, or maybe C",
        "Not B.",
        "B is darker.",
        "B is not the odd one out.",
        "I don't think the answer is B",
        "I cannot see panel A.",
        "A difficult question!",
        "Answer: A shape is missing",
        "They look the same.",
        "Answer: A\nAnswer: B",
        "A. red\nB. green\nC. red\nD. red",
        "A: red\nB: green",
        "A: red circle, B: green square",
        "<think>The answer is B.",
        "[THINK]The answer is B.",
        "So the answer is B. Wait, but",
        "The answer is B or C.",
        "The answer is either B or C.",
        "The answer is A/B",
        "The answer is not B.",
        "Is the answer B?",
        "If the answer is B, the rule must be size.",
        "Neither A nor B is brighter.",
        "A or B is the odd one out.",
        "I can't tell whether B is the odd one out.",
        "The answer is B. Or maybe C.",
        "A is brighter in some places and B is brighter in others.",
        "A - red, B - green",
        "A is on a brighter background.",
        "B is less bright.",
        "Top left or top right",
        "It is a hard one.",
        "The region with the brighter background is A.",
        "I cannot find it. A is in the top left.",
        "The answer is A, B, C or D.",
        "Panel A contains the same shape as B. Panel D has a smaller one.",
        "The panel that follows the rule is B.",
        "The red one is brighter.",
    ],
)
def test_anything_else_is_no_answer(text):
    assert named_option(text, "ABCD") is None


@pytest.mark.parametrize(
    "text", ["A", "The answer is A because it is red", "A is the odd one out", "A - a large one"]
)
def test_the_letter_a_is_told_from_the_article(text):
    assert named_option(text, "ABCD") == "A"


def test_a_target_may_be_named_by_the_colour_of_its_mark():
    assert named_option("The red region looks brighter than the blue one.", "AB") == "A"
    assert named_option("Blue.", "AB") == "B"
    assert named_option("Red or blue", "AB") is None


@given(st.text("ABC .:\n*") | st.text())
def test_no_text_gives_a_letter_that_it_lacks_or_that_was_not_offered(text):
    assert named_option(text, "AB") in {None} | (set(text.upper()) & set("AB"))


MARKINGS = [
    ("<think>", "</think>"),
    ("[THINK]", "[/THINK]"),
    ("<seed:think>", "</seed:think>"),
    ("<|begin_of_thought|>", "<|end_of_thought|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("<|channel>thought\n", "<channel|>"),
    ("<unused94>thought\n", "<unused95>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
]
ENDS = ["", "<end_of_turn>", "<turn|>", "</s>", "<|im_end|>", "<|eot_id|>", "<|return|>"]
ENDS += ["<end_of_utterance>", "<\uff5cend▁of▁sentence\uff5c>", "<eos>\nuser: The answer is D."]


@pytest.mark.parametrize(("opening", "closing"), MARKINGS)
def test_a_thought_is_no_answer_and_neither_is_the_end_of_the_turn(opening, closing):
    thought = "Perhaps the answer is A. Let me measure.\n"
    for end in ENDS:
        assert named_option(f"{opening}{thought}{closing}B{end}", "ABCD") == "B"
        assert named_option(f"{thought}{closing}b{end}", "ABCD") == "B"
        assert named_option(f"{opening}{thought}{closing}{end}", "ABCD") is None
        assert named_option(f"{opening}{thought}{end}", "ABCD") is None
