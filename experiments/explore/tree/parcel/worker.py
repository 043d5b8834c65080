"""Takes jobs and runs them."""

import signal

from parcel.net.retry import delay


class Worker:
    def __init__(self, queue, settings):
        self.queue, self.settings, self.running = queue, settings, True

    def install_handlers(self):
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: setattr(self, "running", False))

    def step(self, now):
        if job := self.queue.take(now, self.settings["lease_seconds"]):
            try:
                job.run()
                self.queue.leased.pop(job.key)
            except Exception:
                self.fail(job, now)

    def fail(self, job, now):
        self.queue.leased.pop(job.key)
        job.attempts += 1
        if job.attempts >= self.settings["attempts"]:
            self.queue.dead.append(job)
        else:
            job.due = now + delay(job.attempts)
            self.queue.waiting.append(job)
