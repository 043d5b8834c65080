"""The jobs that wait, run or have failed for good."""


class Queue:
    def __init__(self):
        self.waiting, self.dead, self.leased, self.seen = [], [], {}, set()

    def put(self, job):
        if job.key in self.seen:
            return
        self.seen.add(job.key)
        self.waiting.append(job)

    def take(self, now, seconds):
        self.reclaim(now)
        ready = [job for job in self.waiting if job.due <= now]
        job = min(ready, key=lambda job: (-job.priority, job.due), default=None)
        if job:
            self.waiting.remove(job)
            self.leased[job.key] = job, now + seconds
        return job

    def reclaim(self, now):
        for key, (job, expires) in list(self.leased.items()):
            if expires < now:
                del self.leased[key]
                self.waiting.append(job)
