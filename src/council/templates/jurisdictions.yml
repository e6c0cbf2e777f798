# `decide` lists who may settle a choice that can be undone, alone: loop roles, or participants' ids.
# Any other choice goes to an approver, and first to a committee if that is the domain's `default_shape`.
identities:
  humans:
    owner: "{{owner}}"

domains:
  implementation:
    description: How a task is done, within the design that exists
    owner: owner
    decide: [worker, fixer, tester]
    ratify: owner
    default_shape: ask
  architecture:
    description: Structure, dependencies, and what other code relies on
    owner: owner
    decide: [planner]
    ratify: owner
    default_shape: committee
    always_one_way: [stored format, public interface]
  product:
    description: What is built, and what users are promised
    owner: owner
    decide: []
    ratify: owner
    default_shape: committee
  operations:
    description: Money, credentials, deployments and other people's data
    owner: owner
    decide: []
    ratify: owner
    default_shape: ask
    always_one_way: true
