# An office's jobs under the default policy: nothing runs on a weekend, on a holiday or in a blackout.
version: 1
timezone: Asia/Seoul
runtime_dir: ../.runtime-office

calendar:
  holidays:
    - { date: 2027-01-04, name: 창립기념일 }

blackout_ranges:
  - { start: 2026-12-28, end: 2026-12-31, note: 연말 결산 }

jobs:
  - name: morningBriefing
    description: 아침 브리핑
    schedule: "0 9 * * mon-fri"
    path: /jobs/morningBriefing

  - name: approvalReminder
    description: 결재 대기 알림
    schedule: "0 11,16 * * *"
    path: /jobs/approvalReminder

  - name: timesheetReminder
    description: 근태 입력 알림
    schedule: "30 17 * * *"
    path: /jobs/timesheetReminder
    schedule_policy: { days: [월, 수, 금] }

  - name: weeklyReport
    description: 주간 보고서
    schedule: "0 16 * * fri"
    path: /jobs/weeklyReport
    method: POST
    body: { format: pdf }
    idempotent: true
