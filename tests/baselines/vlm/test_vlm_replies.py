import pytest
from hypothesis import given
from hypothesis import strategies as st

from sightbench.baselines.vlm.replies import named_option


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
        "B. No, the answer is C.",
        "A. red\nB. green\nC. red\nD. red",
        "A: red\nB: green",
        "A: red circle, B: green square",
        "<think>The answer is B.",
    ],
)
def test_anything_else_is_no_answer(text):
    assert named_option(text, "ABCD") is None


@given(st.text("ABC .:\n*") | st.text())
def test_no_text_gives_a_letter_that_it_lacks_or_that_was_not_offered(text):
    assert named_option(text, "AB") in {None} | (set(text.upper()) & set("AB"))
