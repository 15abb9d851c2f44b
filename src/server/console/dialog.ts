import { messageOf } from '../../errors/cause.ts';
import { button, type Child, h } from './dom.ts';

/** Asks before a change. `submit` makes it and says what happened; a refusal is shown and keeps what was typed. */
export function ask(
  title: string,
  verb: string,
  fields: Child[],
  submit: (form: FormData) => Promise<string>,
): void {
  const problem = h('p', { role: 'alert', class: 'FAIL' });
  const confirm = h('button', { class: 'primary' }, verb);
  const cancel = button('Cancel', '', () => dialog.close());
  const form = h(
    'form',
    {},
    h('h2', { id: 'asking' }, title),
    ...fields,
    problem,
    h('div', { class: 'actions' }, cancel, confirm),
  );
  const dialog = h('dialog', { 'aria-labelledby': 'asking' }, form);

  form.addEventListener('submit', async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    try {
      const result = await submit(new FormData(form));
      dialog.close();
      announce(result);
    } catch (error) {
      problem.textContent = messageOf(error) || 'The token is no longer accepted.';
      confirm.disabled = false;
    }
  });
  dialog.addEventListener('close', () => {
    dialog.remove();
    dispatchEvent(new Event('refresh'));
  });
  document.body.append(dialog);
  dialog.showModal();
}

let clearing: number | undefined;

function announce(text: string): void {
  const notice = document.querySelector('#notice');
  notice?.replaceChildren(text);
  clearTimeout(clearing);
  clearing = window.setTimeout(() => notice?.replaceChildren(), 10_000);
}
