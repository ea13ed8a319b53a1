"""client.py URL: asks for the page from four threads until its input ends, then prints the answers' counts as JSON."""

import http.client
import json
import sys
import threading
import time
import urllib.request
from collections import Counter

THREADS, PAUSE, TIMEOUT = 4, 0.05, 10


def main(url: str) -> None:
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    answers: list[str] = []
    ended = threading.Event()

    def poll() -> None:
        while not ended.is_set():
            try:
                with opener.open(url, timeout=TIMEOUT) as reply:
                    answers.append(reply.read().decode().strip())
            except (OSError, http.client.HTTPException):
                answers.append("failed")
            time.sleep(PAUSE)

    threads = [threading.Thread(target=poll) for _ in range(THREADS)]
    for thread in threads:
        thread.start()
    sys.stdin.read()
    ended.set()
    for thread in threads:
        thread.join()
    print(json.dumps(Counter(answers)))


if __name__ == "__main__":
    main(sys.argv[1])
