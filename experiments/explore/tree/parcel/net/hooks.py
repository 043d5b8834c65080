"""Tells other services that a job has ended."""

import hmac


def sign(secret, body):
    return hmac.new(secret, body, "sha256").hexdigest()


def verify(secret, body, signature):
    return hmac.compare_digest(sign(secret, body), signature)
