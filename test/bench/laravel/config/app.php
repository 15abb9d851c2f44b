<?php
// The scheduler keeps its mutexes in the cache, and does not start without one.
return ['timezone' => 'Asia/Seoul', 'providers' => [Illuminate\Cache\CacheServiceProvider::class]];
