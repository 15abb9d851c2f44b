/** `cron-dispatch-guard/nestjs`: makes each method with `@DispatchJob` a job of one guard. */
import {
  type DynamicModule,
  type FactoryProvider,
  Inject,
  type ModuleMetadata,
  type NestModule,
  type OnModuleDestroy,
  SetMetadata,
} from '@nestjs/common';
import { DiscoveryModule, DiscoveryService, HttpAdapterHost, MetadataScanner } from '@nestjs/core';
import { createCronGuard } from './index.ts';
import type { JobOptions } from './job.ts';
import type { CronGuard, CronGuardOptions, CronJob, RouterOptions } from './options.ts';

export interface DispatchOptions extends CronGuardOptions, RouterOptions {}

export interface DispatchAsyncOptions
  extends Pick<ModuleMetadata, 'imports'>,
    Pick<FactoryProvider<DispatchOptions>, 'inject' | 'useFactory'> {}

interface Declared {
  route: string;
  options: JobOptions | undefined;
}

const OPTIONS = 'cron-dispatch:options';
const JOB = 'cron-dispatch:job';

/** The method is given the run. `route` is a method and a whole path, such as `POST /cron/settle`. */
export function DispatchJob(route: string, options?: JobOptions): MethodDecorator {
  return SetMetadata<string, Declared>(JOB, { route, options });
}

/** A module that only drains. `onModuleDestroy` is the first of Nest's three hooks at shutdown. */
class DrainModule implements OnModuleDestroy {
  /** Each import of `DispatchModule` makes one. */
  readonly guards: CronGuard[] = [];

  async onModuleDestroy(): Promise<void> {
    await Promise.all(this.guards.map((guard) => guard.drain()));
  }
}

class NearestDrainModule extends DrainModule {}
class FarthestDrainModule extends DrainModule {}

export class DispatchModule implements NestModule {
  static forRoot(options: DispatchOptions = {}): DynamicModule {
    return DispatchModule.forRootAsync({ useFactory: () => options });
  }

  static forRootAsync({ imports = [], inject = [], useFactory }: DispatchAsyncOptions): DynamicModule {
    return {
      module: DispatchModule,
      imports: [DiscoveryModule, { module: NearestDrainModule }, { module: FarthestDrainModule }, ...imports],
      providers: [{ provide: OPTIONS, inject, useFactory }],
    };
  }

  readonly #options: DispatchOptions;
  readonly #discovery: DiscoveryService;
  readonly #host: HttpAdapterHost;

  constructor(options: DispatchOptions, discovery: DiscoveryService, host: HttpAdapterHost) {
    this.#options = options;
    this.#discovery = discovery;
    this.#host = host;
  }

  /** Nest calls this before it mounts any module's middleware or any route, so no login comes before the router. */
  configure(): void {
    const guard = createCronGuard(this.#options);
    this.#host.httpAdapter.use(guard.router(findJobs(this.#discovery, guard), this.#options));
    drainFirst(this.#discovery, guard);
  }
}

for (const [index, token] of [OPTIONS, DiscoveryService, HttpAdapterHost].entries())
  Inject(token)(DispatchModule, undefined, index);

/**
 * A running job may need any provider, so the guard must drain before any is destroyed. Nest destroys modules one by
 * one, by their distance from the root: Nest 11 starts with the nearest, and Nest 10 with the farthest. So one module
 * drains at each end.
 */
function drainFirst(discovery: DiscoveryService, guard: CronGuard): void {
  for (const { instance, host } of discovery.getProviders()) {
    if (!(instance instanceof DrainModule) || !host) continue;
    instance.guards.push(guard);
    host.distance = instance instanceof NearestDrainModule ? -Infinity : Infinity;
  }
}

function findJobs(discovery: DiscoveryService, guard: CronGuard): Record<string, CronJob> {
  const jobs: Record<string, CronJob> = {};
  const scanner = new MetadataScanner();
  // An alias gives an instance a second time.
  const wrappers = [...discovery.getProviders(), ...discovery.getControllers()].filter(
    (each) => !each.isAlias,
  );
  for (const wrapper of wrappers) {
    const { instance } = wrapper;
    if (typeof instance !== 'object' || instance === null) continue;
    const prototype = Object.getPrototypeOf(instance);
    for (const name of scanner.getAllMethodNames(prototype)) {
      const declared: Declared | undefined = Reflect.getMetadata(JOB, prototype[name]);
      if (!declared) continue;
      const where = `@DispatchJob on ${instance.constructor.name}.${name}`;
      if (!wrapper.isDependencyTreeStatic() || wrapper.isTransient)
        throw new TypeError(`${where}: its provider must be a singleton, with no request-scoped dependency`);
      if (Object.hasOwn(jobs, declared.route))
        throw new TypeError(`${where}: ${declared.route} is given twice. Is its provider in two modules?`);
      jobs[declared.route] = guard.job((run) => instance[name](run), declared.options);
    }
  }
  return jobs;
}
