# shellcheck shell=dash
# OpenSM's own test of the SA, flow by flow.
bring_up
for flow in c v s e m a; do
  expect "osmtest -f $flow" says 'TEST .* PASS' \
    timeout 60 osmtest -g "$(guid 3)" -i /tmp/inventory -l /logs/osmtest-$flow.log -f $flow
done
