# An API behind guard.router(), which keeps receipts: a call that times out is settled by a later tick.
version: 1
timezone: Asia/Seoul

guard: { path: /_dispatch }

jobs:
  - name: closeBooks
    description: Takes the demo's API a second, which is longer than its time-out
    schedule: "0 3 1 * *"
    path: /admin/cron/closeBooks
    timeout: 500ms
    schedule_policy: { mode: always }
