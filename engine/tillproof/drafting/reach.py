"""What a shop needs that tillproof lacks, by its manifests and its calls to the provider."""

import re

from tillproof.drafting import drivers
from tillproof.drafting.survey import Survey
from tillproof.providers.registry import PROVIDERS

_STORES = {
    "MongoDB": r"\w*mongo\w*(/\w+)?|motor|djongo",
    "PlanetScale's HTTP driver": r"@planetscale/database",
    "SQLite": r"(better-)?sqlite3?|@libsql/client",
    "Supabase's HTTP API": r"@supabase/.*|supabase",
    "Neon's or Vercel's HTTP driver": r"@neondatabase/serverless|@vercel/postgres",
    "Firebase": r"firebase(-admin)?",
    "Convex": r"convex",
}
_NO_WAY = "tillproof can scan it only if it also runs on Postgres or MariaDB."
_WAYS = {
    "SQLite": 'If it cannot run on Postgres, set database = "sqlite" under [services], and give it {db.path}. '
    "Its SQL is then not ordered."
}
_BESIDE = {
    "Upstash's HTTP API for Redis": r"@upstash/redis",
    "RabbitMQ": r"amqplib|pika",
}
_LOGINS = {
    "Clerk": r"@clerk/.*",
    "Auth0": r"@auth0/.*|auth0-python|express-openid-connect",
    "Kinde": r"@kinde-oss/.*",
    "WorkOS": r"@workos-inc/.*",
    "Cognito": r"amazon-cognito-identity-js|aws-amplify",
}
_REDIS = r"(io|p|ext-)?redis(/predis)?|django-redis|bull(mq)?|rq"
_QUEUES = r"bull(mq)?|celery|rq"
_STARTS_ON_BUN = re.compile(r'"start"\s*:\s*"([^"]* )?bun ')
_SELLS_ONCE = re.compile(
    r"""mode['"]?\s*(?:[:=]|=>)\s*['"]payment|(?i:payment_?intents?(?:\.|->|::)create)|checkout/orders"""
)


def beyond(survey: Survey) -> list[str]:
    """Sentences, the gravest first."""

    def used(signs: dict[str, str]) -> list[str]:
        return [name for name, sign in signs.items() if any(re.fullmatch(sign, one) for one in survey.dependencies)]

    stores = used(_STORES)
    prisma = " ".join(text for name, text in survey.texts.items() if name.endswith(".prisma"))
    stores += [name for name in _STORES if f'"{name.lower()}"' in prisma and name not in stores]
    if used({"Postgres": drivers.POSTGRES}) or drivers.is_on_mysql(survey):
        found = [
            f"It also depends on {name}, which the sandbox lacks. A purchase must do without it." for name in stores
        ]
    else:
        found = [f"It keeps its data in {name}. {_WAYS.get(name, _NO_WAY)}" for name in stores]
    found += [
        f"It logs in through {name}, which the sandbox cannot reach. A buyer must do without." for name in used(_LOGINS)
    ]
    found += [
        f"It depends on {name}, which the sandbox lacks. A purchase must do without it." for name in used(_BESIDE)
    ]
    if "next" not in survey.dependencies and _STARTS_ON_BUN.search(survey.texts.get("package.json", "")):
        found.append("Its server is started with Bun. tillproof can scan it only if it also runs on Node.")
    if () < survey.version("next") < (11,):
        found.insert(0, "Its Next.js is older than 11, and may not build on Node 20, the oldest that tillproof runs.")
    for name in survey.providers:
        if not PROVIDERS[name].simulates_subscriptions and subscribes(survey, name):
            sells_once = any(map(_SELLS_ONCE.search, survey.code.values()))
            rest = "Its one-off payments can be scanned." if sells_once else "No one-off payment was found in it."
            told = f"It sells subscriptions through {PROVIDERS[name].title}, which tillproof does not simulate."
            found.insert(0, f"{told} {rest}")
    return found


def uses_redis(survey: Survey) -> bool:
    is_an_extra = any(re.search(r"(?i)\bcelery\[[\w, ]*redis", text) for text in survey.texts.values())
    return is_an_extra or any(re.fullmatch(_REDIS, one) for one in survey.dependencies)


def has_a_queue(survey: Survey) -> bool:
    return any(re.fullmatch(_QUEUES, one) for one in survey.dependencies)


def subscribes(survey: Survey, provider: str) -> bool:
    return any(re.search(PROVIDERS[provider].signs.subscribes, text) for text in survey.code.values())
