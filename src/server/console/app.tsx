import { render } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { hasToken, signIn } from './api.ts';
import { Field } from './parts/fields.tsx';
import { keepFocus, keepScroll } from './place.ts';
import { Shell } from './shell.tsx';

function App() {
  /** Why the token is asked for, or null while there is one. */
  const [why, setWhy] = useState(hasToken() ? null : '');
  useEffect(() => addEventListener('signed-out', (event) => setWhy((event as CustomEvent).detail)), []);
  if (why === null) return <Shell />;
  return (
    <main>
      <form
        class="sign-in"
        onSubmit={(event) => {
          event.preventDefault();
          signIn(String(new FormData(event.currentTarget).get('token')).trim());
          setWhy(null);
        }}
      >
        <h1>dispatch</h1>
        <Field
          label="Token"
          hint="Your named token, or DISPATCH_API_TOKEN from the env file. DISPATCH_READ_TOKEN can only read."
        >
          <input name="token" type="password" required autocomplete="current-password" ref={focus} />
        </Field>
        <p role="alert" class="FAIL">
          {why}
        </p>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
    </main>
  );
}

function focus(input: HTMLInputElement | null): void {
  input?.focus();
}

// An Enter that is held down presses once.
addEventListener('keydown', (event) => {
  if (event.key === 'Enter' && event.repeat) event.preventDefault();
});
keepScroll();
keepFocus();
render(<App />, document.body);
