import { WEEKDAYS } from '../../../calendar/weekdays.ts';
import type { JobView } from '../../../views/jobs.ts';
import type { JobRow } from '../../overview.ts';
import { jobPath, send } from '../api.ts';
import { Action, Dialog } from '../parts/dialog.tsx';
import { Checkbox, Field } from '../parts/fields.tsx';
import { MODES, policyInWords } from '../parts/wording.tsx';
import type { Notice } from '../site.ts';

export function ChangePolicy({ job }: { job: JobRow }) {
  const { name, schedule_policy: policy, manifest_policy: manifest } = job;
  const submit = async (form: FormData): Promise<Notice> => {
    const patch = form.has('reset')
      ? { mode: null, days: null }
      : {
          mode: overrideOf(form.get('mode'), policy.mode, manifest.mode),
          days: overrideOf(form.getAll('days'), policy.days ?? WEEKDAYS, manifest.days ?? WEEKDAYS),
        };
    if (patch.mode === undefined && patch.days === undefined)
      return { tone: 'PASS', text: 'Nothing was changed.' };
    const if_policy = { mode: policy.mode, days: policy.days };
    const changed = await send<JobView>('PATCH', jobPath(name), { schedule_policy: patch, if_policy });
    const origin = changed.policy_overridden ? 'in place of the manifest' : 'as in the manifest';
    return {
      tone: 'PASS',
      text: `${name} now runs on ${policyInWords(changed.schedule_policy)}, ${origin}.`,
    };
  };
  return (
    <Action label="Policy" subject={name}>
      <Dialog title={`Policy of ${name}`} verb="Save" submit={submit}>
        <Field label="Mode">
          <select name="mode">
            {/* The first option is the chosen one, which leaves the choice to the browser from then on. */}
            {[policy.mode, policy.mode === 'always' ? 'workday' : 'always'].map((mode) => (
              <option key={mode} value={mode}>
                {MODES[mode as keyof typeof MODES]}
              </option>
            ))}
          </select>
        </Field>
        <fieldset>
          <legend>Days</legend>
          {WEEKDAYS.map((day) => (
            <Checkbox
              key={day}
              label={day}
              name="days"
              value={day}
              checked={policy.days?.includes(day) ?? true}
            />
          ))}
        </fieldset>
        <p class="muted">
          The manifest says: {policyInWords(manifest)}. A change here overrides it, even if it is edited
          later.
        </p>
        {job.policy_overridden && <Checkbox name="reset" label="Go back to the manifest" />}
      </Dialog>
    </Action>
  );
}

/** What was left alone is not sent, and what was set to the manifest's value goes back to the manifest. */
function overrideOf(chosen: unknown, current: unknown, manifest: unknown): unknown {
  if (String(chosen) === String(current)) return undefined;
  return String(chosen) === String(manifest) ? null : chosen;
}
