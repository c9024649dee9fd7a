"""Notes on a batch of lists: what fell short, and where a policy is not used as it was tuned."""

import numpy as np

from offchart._base.words import counted
from offchart._data.ids import Ids
from offchart._fixes.protocol import Top
from offchart._models.api import is_spec
from offchart._models.protocol import ModelLike
from offchart._ranking.quotas import Quotas
from offchart._ranking.ranker import Ranker
from offchart._serve.api import Policy, check_ranker, manifest_of
from offchart._serve.summary import changes


def policy_notes(
    policy: Policy, model: ModelLike, ranker: Ranker, quotas: Quotas | None, *, live: bool
) -> list[str]:
    """Say whether the scores have drifted, and where the settings are not the tuned ones."""
    manifest, notes = manifest_of(policy), []
    check = check_ranker(policy, ranker, live=live)
    if check and check.drifted:
        notes.append(
            "Drift: the policy no longer fits these scores, and may cost far more than its budget. "
            f"{changes(check)} {check.advice}"
        )
    differences, settings, n = [], manifest.provenance.settings, ranker.n
    tuned = settings.get("model")
    if tuned and is_spec(model) and model != tuned:
        differences.append(
            f"The policy was tuned on the scores of {tuned}, and these are from {model}."
        )
    if n != manifest.n:
        differences.append(f"The policy was tuned for lists of {manifest.n}, and these have {n}.")
    notes += [f"{each} Its cost may differ: tune again to measure it." for each in differences]
    if not quotas and ("quota" in manifest.provenance.inputs or settings.get("max_per_list")):
        notes.append(
            "The policy was tuned under quotas, and does not hold them. Give them here too."
        )
    if live and not manifest.live:
        notes.append("The policy has no live rule, so it ranks live as it does frozen.")
    if not live and manifest.rule.kind == "plain":
        notes.append(
            "The policy changes lists only when it is served live. These are the plain ones."
        )
    return notes


def missed_quotas(top: Top, quotas: Quotas) -> list[str]:
    """Name the group that live serving left furthest from its quota, if by more than a slot."""
    listed = top.items[top.items >= 0]
    slots = np.bincount(listed, minlength=quotas.shares.shape[0]) @ quotas.shares
    wanted = np.clip(slots, quotas.floors * len(listed), quotas.caps * len(listed))
    worst = int(np.abs(wanted - slots).argmax())
    if abs(wanted[worst] - slots[worst]) <= 1:
        return []
    return [
        f"Live serving only approaches quotas. The furthest is {quotas.column} "
        f'"{quotas.groups[worst]}", with {slots[worst] / len(listed):.2%} of the slots where its '
        f"bound is {wanted[worst] / len(listed):.2%}. A batch that is not live meets them exactly, "
        "or says that it cannot."
    ]


def too_shallow(ranker: Ranker) -> list[str]:
    """Say if an export has no more candidates than a list has slots."""
    export = ranker.scorer.export
    if not export or export.longest > ranker.n:
        return []
    return [
        f"{export.source.name} is too shallow to re-rank: the fix can reorder each list, but add "
        f"nothing to it. Export each user's top {20 * ranker.n:,} or more."
    ]


def shortfalls(
    ranker: Ranker, user_ids: Ids, top: Top, quotas: Quotas | None, *, fill: bool
) -> list[str]:
    """Count the users whose list is short or missing."""
    lengths = (top.items >= 0).sum(axis=1)
    missing = int((lengths == 0).sum() + (user_ids.find(ranker.train.user_ids) < 0).sum())
    short = int(((lengths > 0) & (lengths < ranker.n)).sum())
    faults = [f"{counted(missing, 'user')} got no list"] if missing else []
    if short:
        faults.append(f"{counted(short, 'user')} got a short list, of fewer than {ranker.n} items")
    why = "The catalogue has no more." if fill else "--fill adds popular items to such lists."
    if quotas:
        why = "They have no more candidates that the rules allow."
    return [f"{' and '.join(faults)}. {why}"] if faults else []
