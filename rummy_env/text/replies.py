"""Finds the move in a language model's reply. Where it is not certain, it does not guess."""

import re
import unicodedata
from contextlib import suppress

from rummy_env.cards import ACTION_NAMES, DECLARE, DRAW_CLOSED, DROP, TAKE_OPEN
from rummy_env.errors import InputError
from rummy_env.files import quote
from rummy_env.text.typed_cards import parse_cards

MAX_REPLY_CHARACTERS = 100_000
_MOST_CARD_WORDS = 9  # as in "the ten of hearts or the king of spades"

_THOUGHTS = re.compile(r"\A.*</think>|<think>.*", re.DOTALL)
_DECORATION = re.compile(r"</?\w+>|\\(?:boxed|text)|[*_`\"“”#>{}()\[\]]|(?<!\w)'|'(?!\w)")
_LABEL = re.compile(r"\b(?:answer|move|action|choice|decision) *(?:is\b *:?|[:=])\s*")
_NOT_CHOSEN = re.compile(
    r"(?:n't|\b(?:not|never|no|cannot|avoid|if|could|instead of|rather than|without"
    r"|because|since|as(?= \w)))\b.*?(?=,|\b(?:but|so)\b|$)"
)
_PILE = r"(?:closed|stock|face.down|open|face.up|discard(?:ed)?(?= (?:pile|deck|card)))"
_ONLY_A_PILE = re.compile(rf"(?:from )?(?:the )?{_PILE}(?: \w+)?")
# "I'm dropping" is a move, but "dropping is costly" and "a drop costs 20" are not.
_GERUND = re.compile(r"(?:(?:'m|\bam|recommend|suggest) |^(?=\S+ ?\S*$))(\w+?)p?ing\b")
_VERB = re.compile(
    r"\b(?:(?P<draw>draw|take?|pick(?: up)?)|(?P<declare>declare?)|(?<!\ba )(?<!the )(?P<drop>drop)"
    r"|discard(?! (?:pile|deck))|throw|toss|play|choose)\b"
    r"(?: *(?::|\b(?:is|my|away|out|card|wild)\b|the(?= card)))*"
)


def action_in(reply: str, has_drawn: bool, open_card: int | None) -> int:
    """The one move that a reply names, legal or not. `View.parse_move` says how it is found."""
    if not isinstance(reply, str):
        raise InputError(f"A reply must be text, not {quote(reply)}.")
    if len(reply) > MAX_REPLY_CHARACTERS:
        raise InputError(f"The reply is too long: over {MAX_REPLY_CHARACTERS:,} characters.")
    text = re.sub(r"\bAS\b", "A♠", unicodedata.normalize("NFKC", reply))  # not the word "as"
    text = text.lower().replace("’", "'")
    text = re.sub(r"[^\S\n]+", " ", _DECORATION.sub(" ", _THOUGHTS.sub("", text)))
    *before, labelled = _LABEL.split(text)
    sentences = _sentences(text)
    commands = [each for each in sentences if _VERB.match(each) or _cards(each, whole=True)]
    for some in (_sentences(labelled)[:1] if before else [], commands, sentences):
        named = {action for each in some for action in _moves(each, open_card)}
        # A reply may also tell of the other half of the turn.
        named = {a for a in named if (a in (DRAW_CLOSED, TAKE_OPEN, DROP)) != has_drawn} or named
        if len(named) == 2 and DECLARE in named:  # with its finish card
            return DECLARE
        if len(named) == 1:
            return named.pop()
    found = " or ".join(ACTION_NAMES[action] for action in sorted(named))
    fault = f"could mean {found}" if named else "names no move"
    raise InputError(f"{quote(reply)} {fault}. Name exactly one of the legal moves.")


def _sentences(text: str) -> list[str]:
    """Without questions, and without the clauses that reject, suppose or give a reason."""
    stated = (each for each in re.findall(r"[^.!?;\n]+\??", text) if not each.endswith("?"))
    kept = (_GERUND.sub(r" \1", _NOT_CHOSEN.sub("", each).strip(" ,-")).strip() for each in stated)
    return [f"draw {each}" if _ONLY_A_PILE.fullmatch(each) else each for each in kept if each]


def _moves(sentence: str, open_card: int | None) -> list[int]:
    moves, verbs = _cards(sentence, whole=True), list(_VERB.finditer(sentence))
    for verb, after in zip(verbs, [*verbs[1:], None], strict=False):
        rest = sentence[verb.end() : after and after.start()].strip()
        if verb["declare"]:
            moves.append(DECLARE)
        elif verb["draw"]:
            moves += _draws(verb["draw"], rest, open_card)
        else:  # "drop the KS" is a discard
            moves += _cards(rest) or ([DROP] if verb["drop"] else [])
    return moves


def _draws(verb: str, rest: str, open_card: int | None) -> list[int]:
    cards, piles = _cards(rest), re.findall(rf"\b{_PILE}\b", rest.partition(",")[0])
    if cards and cards != [open_card]:
        return []
    is_closed = [pile.endswith(("closed", "stock", "down")) for pile in piles]
    is_closed += [False] * len(cards)  # to name the open card is to take it
    if is_closed:
        return [DRAW_CLOSED if closed else TAKE_OPEN for closed in is_closed]
    if verb.startswith("draw") or rest.endswith("from the deck"):
        return [DRAW_CLOSED]
    return [TAKE_OPEN] if rest in ("", "it") else []


def _cards(text: str, whole: bool = False) -> list[int]:
    """The cards with which the text begins. With `whole`, none unless it holds nothing else."""
    words = [word for word in text.split() if word != "or"]
    if re.match(r"a (?:spade|heart|diamond|club)\b", text):  # which is no ace
        return []
    for count in range(min(len(words), _MOST_CARD_WORDS), 0, -1):
        if count == len(words) or not whole:
            with suppress(InputError):
                return parse_cards(" ".join(words[:count]))
    return []
