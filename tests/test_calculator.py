import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

from tinyreasoner import dispatch_capability
from tinyreasoner.capabilities import calculator
from tinyreasoner.capabilities.maths.functions import FUNCTIONS

import pytest


def sympy(payload):
    return dispatch_capability("SYMPY", payload)


@pytest.mark.parametrize(
    "case",
    """
    2+2 -> 4 ; 007+1 -> 8 ; 0.1+0.2 -> 0.3 ; -.5*.5 -> -0.25 ; 44/-7 -> -44/7 ; 1.0/3 -> 1/3
    5--3 -> 8 ; -2^2 -> -4 ; 2^3^2 -> 512 ; 2**-1 -> 1/2 ; 10!/7! -> 720 ; 3×4² -> 48
    15%*80 -> 12 ; 100%7 -> 2 ; mod(100,7) -> 2 ; abs(3-5) -> 2 ; mean(1,2,6) -> 3
    sqrt(8) -> 2*sqrt(2) ; cbrt(-27) -> -3 ; root(16,4) -> 2 ; gcd(12,18) -> 6 ; lcm(4,6) -> 12
    isprime(97) -> True ; iscomposite(1) -> False ; len(giraffe) -> 7 ; len(ab)-len(exp) -> -1
    3x^2 -> 3*x**2 ; 2(x+1) -> 2*x + 2 ; 2xy -> 2*x*y ; i*i+e -> i**2 + E ; E*I*S -> E*I*S
    solve(2x+3=10,x) -> 7/2 ; solve(y^2=4) -> -2, 2 ; solve(0.5n=1.25) -> 2.5
    expand((a+b)^2) -> a**2 + 2*a*b + b**2 ; collect(3x+y-x) -> 2*x + y
    factor(2x^2-8) -> 2*(x - 2)*(x + 2) ; simplify((x^2-1)/(x+1)) -> x - 1
    diff(t^3) -> 3*t**2 ; diff(x*y^2,y) -> 2*x*y ; diff(x^4+x^3,x,2) -> 12*x**2 + 6*x
    integrate(cos(x)) -> sin(x) ; integrate(2x,x,0,3) -> 9
    diff(e^(3x)) -> 3*exp(3*x) ; ln(e) -> 1 ; integrate(1/x,x,1,e) -> 1 ; solve(e^x=1) -> 0
    diff(e^3,e) -> 3*e**2 ; solve(2e+3=7) -> 2 ; diff(sin(e)*x,e) -> x*cos(e) ; max(2,e) -> E
    4.5E-2 -> 0.045 ; 1e5 -> 100000 ; 2e-3*2 -> 0.004 ; 2e -> 2*E ; 3PI -> 3*pi ; Sqrt(4) -> 2
    gcd(12,180) -> 12 ; max(1, 200, 90) -> 200 ; 3 1/4 * 8 -> 26 ; -1 1/2+1 -> -1/2
    50%-20% -> 0.3 ; (1+5%)*80 -> 84 ; 80+5%*80 -> 84 ; 100 % 7 -> 2 ; 10% - 3 -> -2.9
    solve(cbrt(x)=-3) -> -27 ; solve(x^(2/3)=4) -> -8, 8 ; solve(abs(x-1)=2) -> -1, 3
    solve(2^x=8) -> 3 ; solve(sqrt(x+2)=x) -> 2 ; solve((x^2-x)/x=0) -> 1 ; solve(x^3=8) -> 2
    integrate(cbrt(x),x,-8,0) -> -12 ; integrate(cbrt(x),-1,8) -> 45/4 ; diff(abs(x)) -> sign(x)
    integrate(3,2,7) -> 15 ; integrate(e^(-x),0,oo) -> 1 ; diff(cbrt(x)) -> 1/(3*x**(2/3))
    round(2.5) -> 3 ; round(-2.5) -> -3 ; round(2.675,2) -> 2.68 ; round(1850,-2) -> 1900
    round(1/7,3) -> 0.143 ; round(pi,2) -> 3.14 ; decimal(3/8) -> 0.375 ; decimal(0) -> 0
    decimal(2/3) -> 0.6666666667 ; decimal(sqrt(2),3) -> 1.41 ; decimal(0.01234,2) -> 0.012
    decimal(98765,2) -> 99000 ; decimal(1000,1) -> 1000 ; 9.11>9.9 -> False ; 1/3<0.34 -> True
    subs(2x^2-1,x=3) -> 17 ; subs(a*b,a=2,b=-3) -> -6 ; subs(cbrt(x),x=-8) -> -2
    subs(diff(x^3),x=2) -> 12 ; subs(x+y,x=y,y=1) -> y + 1 ; subs(e^x,x=0) -> 1
    subs(a-e,a=5,e=2) -> 3 ; log(8,2) -> 3
    limit(sin(x)/x,x,0) -> 1 ; limit((2x+1)/x,inf) -> 2 ; limit(x^3,x,-oo) -> -oo
    limit(cbrt(x),x,-8) -> -2 ; limit((1+1/n)^n,n,infinity) -> E ; limit(1/x^2,0) -> oo
    convert(3,hours,minutes) -> 180 ; convert(2 1/2,Feet,in) -> 30 ; convert(20,min,h) -> 1/3
    convert(10,cm,inches) -> 3.937007874 ; convert(1,US gallon,cups) -> 16
    convert(1,lb,oz) -> 16 ; convert(1,cup,oz) -> 8 ; convert(5,km,metres) -> 5000
    convert(212,F,degrees celsius) -> 100 ; convert(2,years,weeks) -> 104
    ceil(4.1) -> 5 ; floor(-4.1) -> -5 ; convert(2,sq yd,sq ft) -> 18
    convert(10,C,F,change) -> 18 ; convert(9,degrees F,kelvin, change) -> 5
    convert(2,L,mL) -> 2000 ; convert(3,KG,g) -> 3000 ; 5-(-3) -> 8 ; -5--3 -> -2 ; 1+len(ab) -> 3
    sum(248,255,251) -> 754 ; mean(248,255,251,244) -> 499/2 ; product(2,2,2.5) -> 10
    median(4200, 3650, 900) -> 3650 ; median(9,1,4,2) -> 3 ; mode(3,8,3) -> 3
    mode(5,1,5,1,2) -> 1, 5
    3 billion/12 million -> 250 ; 10%*2 million -> 200000 ; 2.4 billion -> 2400000000
    1 1/2 dozen -> 18 ; 60/2 dozen -> 5/2 ; 3 Million+2thousand -> 3002000 ; 2 dozen^2 -> 576
    minutes(7:45,9:10) -> 85 ; minutes(11:30,1:15) -> 105 ; minutes(9:10 am, 7 pm)/10 -> 59
    minutes(22:30,6:15) -> 465 ; minutes(06:00,05:00) -> 1380 ; minutes(8:00,21:00) -> 780
    minutes(12am,12:30PM) -> 750 ; minutes(11:30am,1:15) -> 105 ; minutes(2:00,3:30 p.m.) -> 90
    round(1000*1.005^360,2) -> 6022.58 ; decimal(1.005^360) -> 6.022575212
    round(100*(1+5%/365)^(30*365),2) -> 448.12 ; cbrt(-x^2) -> -Abs(x)**(2/3)
    limit(1/x^(2/3),x,0) -> oo ; limit(cbrt(x),x,oo) -> oo ; limit(cbrt(x),x,-oo) -> -oo
    limit(1/sqrt(x),x,0) -> oo ; limit(log(x),x,0) -> -oo ; limit(1/sqrt(2-x),x,2) -> oo
    limit(x^x,x,0) -> 1 ; limit((cbrt(x)+1)/(x+1),x,-1) -> 1/3 ; limit(cbrt(x^3+1)/x,x,-oo) -> 1
    subs(diff(abs(x)),x=-2) -> -1 ; subs(diff(x*abs(x)),x=0) -> 0
    convert(1,year,days) -> 365 ; convert(1,stone,lbs) -> 14 ; convert(1,tbsp,tsp) -> 3
    """.strip()
    .replace("\n", ";")
    .split(";"),
)
def test_results(case):
    payload, result = map(str.strip, case.split("->"))
    assert sympy(payload) == result


@pytest.mark.parametrize(
    "payload",
    [
        "",
        " ",
        "0/0",
        "1/(1/0)",
        "0*(1/0)",
        "5%0",
        "2+",
        "(",
        "2 3",
        "1.2.3",
        "hello",
        "1e999999",
        "1=1",
    ]
    + [
        "cot(x)",
        "sqrt(-4)",
        "gcd(1.5,2)",
        "gcd()",
        "isprime(7)+1",
        "solve(x^2=-1)",
        "diff(a*b)",
        "٣+1",
    ]
    + ["9^9^9", "1000000!", "exp(10^90)", "expand((a+b+c+d)^99)", "diff(x,x,10^9)", "10^500"]
    + ["(" * 400, "-" * 400 + "1", "1" * 10**6, "x.__class__", "lambda: 1", "[EOS]"],
    ids=lambda payload: payload[:20],
)
def test_bad_payloads_give_a_short_error_without_the_deadline(payload):
    result = sympy(payload)
    assert result.startswith("error") and len(result) < 40 and result != "error: timed out"


@pytest.mark.parametrize(
    ("cause", "payloads"),
    {
        "ambiguous": "min(2,500, 70); mean(3,000); 7%-2; 7 % -2; 20% 50; 60+5%; integrate(x dx); "
        "integrate(2x^3dx,0,1); diff(e^3x); (1+2)+5%; 1/2 dozen; 2 million+5%; "
        "convert(5,Mg,kg); convert(5,liters,ML); convert(1,Mm,km); convert(1,Ms,s)",
        "not a time": "minutes(7:60,9:00); minutes(13 pm,2 pm); minutes(25:00,1:00)",
        "no mode": "mode(1,2,3)",
        "wrong arguments": "minutes(7:45); sum(n,1,100)",
        "unknown name": "lny; cot x; sinx",
        "syntax": "diff(sin((3x),1); oo+1; x^2 1/2",
        "no solution": "solve(x^3/x=0); solve(ln(x-5)=ln(2x-3)); solve(sqrt(x)^2=-1)",
        "true for any x": "solve(2/(x+2)+x/(x+2)=1); solve(2(x+1)=2x+2)",
        "no single solution": "solve(ln(x^4)=4ln(x))",
        "periodic": "solve(cos(x)=1); solve(x*tan(2x))",
        "no closed form": "solve(x^3-3x+1); solve(x^5-x+1); integrate(cos(x),0,oo)",
        "undefined": "subs(x^2/x,x=0); subs(1/(x-1),x=1); abs(oo); log(4,0); "
        "subs(diff(abs(x)),x=0); subs(diff(max(x,1)),x=1); subs(diff(x*abs(x),x,2),x=0)",
        "not real": "subs(sqrt(x),x=-1); integrate(sqrt(x),-4,0); limit(log(x),x,-oo); "
        "limit(sqrt(x),x,-4); limit(sqrt(x)^2,x,-1); root(-x^2,4)",
        "too large": "subs(2^x,x=10^50); round(1,10^9); 1.001^9000; 1.001^900000; 2^3000/2^2999",
        "no limit": "limit(1/x,0); limit(abs(x)/x,x,0); limit(sin(x),oo); limit(1/cbrt(x),0)",
        "cannot convert": "convert(1,kg,m); convert(1,month,days); "
        "convert(5,dollars,euros); convert(5k,m,km)",
    }.items(),
)
def test_an_error_names_its_cause(cause, payloads):
    for payload in payloads.split("; "):
        assert sympy(payload) == f"error: {cause}", payload


def test_nothing_is_executed(tmp_path):
    target = tmp_path / "made"
    for payload in (f"open({str(target)!r},'w')", f"__import__('os').mkdir({str(target)!r})"):
        assert sympy(payload).startswith("error") and sympy(f"solve({payload})").startswith("error")
    assert not target.exists()
    assert dispatch_capability("SHELL", "ls") == "error: unknown tool"


def test_a_time_out_is_not_remembered_and_the_next_call_works(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(calculator, "DEADLINE_SECONDS", 0.001)
        assert sympy("integrate(x^3*sin(x))") == "error: timed out"
    monkeypatch.setattr(calculator, "DEADLINE_SECONDS", 60)
    assert "cos(x)" in sympy("integrate(x^3*sin(x))")


def test_threads_get_their_own_results():
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(sympy, [f"diff({n}x)" for n in range(40)]))
    assert results == [str(n) for n in range(40)]


def test_a_busy_worker_does_not_outlive_a_killed_parent(tmp_path):
    script = tmp_path / "unguarded.py"
    script.write_text(
        "import os, threading\n"
        "from tinyreasoner import dispatch_capability\n"
        "from tinyreasoner.capabilities import calculator\n"
        "calculator.DEADLINE_SECONDS = 1000\n"
        "print(dispatch_capability('SYMPY', 'x+x'), flush=True)\n"
        "threading.Timer(0.3, os._exit, [0]).start()\n"
        "dispatch_capability('SYMPY', 'factor(x^199*y^199*z^199+(x+y+z)^40+1)')\n",
        encoding="utf-8",
    )
    # The worker shares the script's stderr, so this returns only when both have gone.
    result = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=60)
    assert result.stdout == "2*x\n"


def random_arithmetic(rng, depth):
    if depth == 0:
        text = f"{rng.randint(-999, 999)}{rng.choice(['', '', '.5', '.025'])}"
        return text, Fraction(text)
    (left, a), (right, b) = (random_arithmetic(rng, rng.randrange(depth)) for _ in range(2))
    results = {"+": a + b, "-": a - b, "*": a * b} | ({"/": a / b} if b else {})
    sign = rng.choice(list(results))
    return f"({left}{sign}{right})", results[sign]


def test_random_arithmetic_agrees_with_fractions():
    rng = random.Random(0)
    for _ in range(1000):
        text, value = random_arithmetic(rng, 4)
        assert Fraction(sympy(text)) == value, text


def test_random_payloads_give_short_printable_results():
    rng = random.Random(0)
    pieces = [*"0129xy+-*/^!%().,= '_\n²日", "99999", "**", "len(", *(f"{n}(" for n in FUNCTIONS)]
    for _ in range(3000):
        payload = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        result = sympy(payload + ")" * (payload.count("(") - payload.count(")")))
        assert 0 < len(result) <= 200 and result.isascii() and result.isprintable(), payload
