# A matchmaking API on its development host. Order matters: different jobs change the same rows.
version: 1
environment: development
timezone: Asia/Seoul
env_file: /etc/coupler-api/dev-cron.env
runtime_dir: ../.runtime

fence:
  held_by: api
  lock_name: dev-data
  synthetic_roots_sql: SELECT COUNT(*) FROM t_member WHERE email LIKE 'devdata+%@example.invalid'

defaults:
  timeout: 45s
  schedule_policy: { mode: always }
  # Each job catches up by itself, so its next PASS covers a slot that failed or was missed.
  every_slot: false

jobs:
  - name: checkSignup
    description: Remind members whose sign-up review is unfinished
    schedule: "0 13,17 * * *"
    path: /admin/cron/checkSignup

  - name: match2Day
    description: Open a match's chat two days ahead
    schedule: "*/30 * * * *"
    path: /admin/cron/match2Day

  - name: matchToday
    description: Notify on the day of a match
    schedule: "0 10 * * *"
    path: /admin/cron/matchToday

  - name: checkReview
    description: Ask for a review 3 hours after a date
    schedule: "*/30 * * * *"
    path: /admin/cron/checkReview

  - name: finishGroupMeetings
    description: Announce group chats, and close ended events
    schedule: "0,30 * * * *"
    path: /admin/cron/finishGroupMeetings

  - name: checkMeetMember
    description: Cancel meetings that are short of people
    schedule: "*/30 * * * *"
    path: /admin/cron/checkMeetMember

  - name: checkMatch
    description: Cancel expired matches
    schedule: "* * * * *"
    path: /admin/cron/checkMatch

  - name: checkMember
    description: Put members absent for 6 months on hold
    schedule: "0 0 * * *"
    path: /admin/cron/checkMember

  - name: checkMatchCall
    description: Open voice calls 15 minutes ahead
    schedule: "*/30 * * * *"
    path: /admin/cron/checkMatchCall

  - name: checkDirectFinishMember
    description: Close direct dates after 10 days
    schedule: "5 0 * * *"
    path: /admin/cron/checkDirectFinishMember

  - name: autoDeleteMember
    description: Erase departed members' personal data
    schedule: "0 4 * * *"
    path: /admin/cron/autoDeleteMember
    destructive: true

  - name: remindMatchCard
    description: Warn 3 hours before a card expires
    schedule: "* * * * *"
    path: /admin/cron/remindMatchCard

  - name: sendAutoMatching
    description: Send reserved matches
    schedule: "*/30 * * * *"
    path: /admin/cron/sendAutoMatching

  - name: cleanupOldProfileVersions
    description: Delete old profile versions
    schedule: "30 4 * * *"
    path: /admin/cron/cleanupOldProfileVersions
    destructive: true
