"""`Faulty` from bots.py as a program, which answers in each of the allowed forms."""

import json
import sys
import time

how = sys.argv[1]
for count, line in enumerate(sys.stdin):
    view = json.loads(line)
    if how != "behaves" and "AS" in view["hand"].split() and view["turns"][view["seat"]] == 0:
        if how == "exits":
            sys.exit(3)
        if how == "loops":
            time.sleep(60)
        print({"cheats": "0", "mumbles": "let me think"}[how], flush=True)
    elif view["phase"] == "draw":
        print(["53", '"draw closed"', "Draw  Closed", '{"action": 53}'][count % 4], flush=True)
    else:
        print(max(action for action in view["legal_actions"] if action < 53), flush=True)
