"""A player made from any function that turns a list of prompts into a list of replies.

    agent = FromFunction(my_function)
    print(rummy_experiments.score(agent, suite="positions-v1", move_timeout=None))

`HuggingFace` needs `pip install transformers`, and downloads its model:

    rummy score examples/language_model.py:HuggingFace --suite positions-v1 --move-timeout 0
"""

from rummy_agents import TextAgent


class FromFunction(TextAgent):
    def __init__(self, function, hints=False):
        self.function, self.hints = function, hints

    def reply(self, prompts):
        return self.function(prompts)


class HuggingFace(FromFunction):
    """An encoder-decoder model, with greedy decoding."""

    batch_size = 2  # on a CPU, a larger batch only adds padding

    def __init__(self, model="google/flan-t5-base", hints=False):
        from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

        tokenizer = AutoTokenizer.from_pretrained(model)
        network = AutoModelForSeq2SeqLM.from_pretrained(model)

        def generate(prompts):
            tokens = tokenizer(prompts, padding=True, return_tensors="pt")
            replies = network.generate(**tokens, max_new_tokens=16, do_sample=False)
            return tokenizer.batch_decode(replies, skip_special_tokens=True)

        super().__init__(generate, hints)
