"""The guards that scripts/mutate takes out, and the schedules that must notice."""

from typing import NamedTuple

CLUSTER, SITE, DISK = "ClusterSchedules.*", "SiteSchedules.*", "*WhateverTheDiskDoes"
ELECTION, STORAGE = "core/cluster/election/election.cpp", "actors/storage.cpp"
SWEEPER = "core/sweep/sweeper.cpp"
UNLESS_OFF = "(!OFF && GUARD)"


class Mutant(NamedTuple):
    name: str
    schedules: str
    file: str
    guard: str
    # What replaces the guard. GUARD stands for it, and OFF for whether it is taken out.
    switched: str = "if (!OFF) GUARD"


MUTANTS = [
    Mutant(
        "lease-at-sending",
        CLUSTER,
        "core/fabric/scheduling/send_queue.cpp",
        "now >= state_.lease_end",
        UNLESS_OFF,
    ),
    Mutant("election-after-pause", CLUSTER, ELECTION, "now >= lease_end()", UNLESS_OFF),
    Mutant(
        "tables-after-doubt",
        SITE,
        "actors/routing.cpp",
        "shadow_.forget_all();\n      installed_ = {};",
    ),
    Mutant(
        "state-through-pause",
        CLUSTER,
        "core/cluster/replication/replication.cpp",
        "if (is_leading()) replica_.keep(",
        "if (OFF) store_ = {};\n  GUARD",
    ),
    Mutant(
        "later-copy-wins", CLUSTER, ELECTION, "holder_of_later_copy();", "OFF ? nullptr : GUARD"
    ),
    Mutant(
        "standby-just-started",
        SITE,
        ELECTION,
        "if (peer.info) return peer.is(SmState::standby) ||",
        "if (OFF) return peer.is(SmState::standby);\n  GUARD",
    ),
    Mutant("write-tried-again", SITE, STORAGE, "if (file.wait > 0 && !is_closing_) --file.wait;"),
    Mutant("unstored-is-said", SITE, STORAGE, "if (file.content) state.unstored.push_back("),
    Mutant(
        "outdated-state",
        DISK,
        "actors/sa_state_store.cpp",
        "!found.is_outdated",
        "(OFF || GUARD)",
    ),
    Mutant(
        "folder-of-one-port",
        SITE,
        STORAGE,
        "owner_.value_or(terms_.port) != terms_.port",
        UNLESS_OFF,
    ),
    Mutant(
        "keys-as-acknowledged",
        SITE,
        "core/inspect/key_states.cpp",
        "KeyState::intended, {}",
        "OFF ? KeyState::acknowledged : GUARD",
    ),
    Mutant("full-sweep-reads", SITE, SWEEPER, "owes_audit_ = true;\n    retries_refusals_"),
    Mutant(
        "watch-for-stray-sm",
        SITE,
        SWEEPER,
        "epoch_ != not_master && rules_.sweep_on_trap",
        UNLESS_OFF,
    ),
    Mutant("audit-after-takeover", SITE, SWEEPER, "owes_audit_ |= on_trust;"),
    Mutant(
        "lost-links-kept",
        SITE,
        "actors/link_manager.cpp",
        "history_.take_over(context);",
        "GUARD\n    if (OFF) history_.set(context, {});",
    ),
    Mutant(
        "path-sls-kept",
        SITE,
        "core/stages/routing/install/installed_routes.cpp",
        "if (!decision) decision = compute(request);",
        "if (OFF) decision.reset();\n  GUARD",
    ),
    Mutant("changed-group-rejoined", SITE, "actors/sa_responder.cpp", "!rejoining", UNLESS_OFF),
    Mutant(
        "policy-inherited",
        SITE,
        "actors/replicator.cpp",
        "if (inheritance.trust != Trust::old) policy_.inherited",
    ),
    Mutant(
        "policy-through-audit", SITE, "actors/sweep.cpp", "context_.configuration = began_with_;"
    ),
]
